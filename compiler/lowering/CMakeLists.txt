ingot_component(lowering ingot_ir)
