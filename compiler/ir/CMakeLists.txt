ingot_component(ir ingot_support)
