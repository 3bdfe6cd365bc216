ingot_test(gradients ingot_cases)
add_dependencies(test_gradients ingot)
