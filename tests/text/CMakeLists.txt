ingot_test(text ingot_tensorflow)
