ingot_component(lowering ingot_ir ingot_loop_ir)
target_include_directories(ingot_lowering PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
