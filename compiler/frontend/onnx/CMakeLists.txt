ingot_component(onnx ingot_importer ingot_tensor)
target_link_libraries(ingot_onnx PRIVATE ingot_proto)
ingot_list_op_files()
