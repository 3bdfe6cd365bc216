ingot_test(load ingot_load)
