ingot_test(frontend ingot_cases)
