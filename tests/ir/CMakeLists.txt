ingot_test(ir ingot_passes)
