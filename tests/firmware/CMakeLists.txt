ingot_test(firmware ingot_support)
add_dependencies(test_firmware ingot)
