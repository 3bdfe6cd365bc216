ingot_test(loop_ir ingot_loop_ir)
