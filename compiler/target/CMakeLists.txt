ingot_component(target ingot_support)
