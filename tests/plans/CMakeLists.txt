ingot_test(plans ingot_api ingot_cases)
add_dependencies(test_plans ingot)
