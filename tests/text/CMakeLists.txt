ingot_test(text ingot_interpreter)
