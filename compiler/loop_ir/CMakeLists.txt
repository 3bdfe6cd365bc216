ingot_component(loop_ir ingot_target)
