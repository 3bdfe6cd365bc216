ingot_test(gradients ingot_cases)
