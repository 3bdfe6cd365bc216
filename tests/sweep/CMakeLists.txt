ingot_test(sweep ingot_cases)
