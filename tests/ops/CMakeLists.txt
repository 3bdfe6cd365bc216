ingot_test(ops ingot_frontend ingot_passes)
