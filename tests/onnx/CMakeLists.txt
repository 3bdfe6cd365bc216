ingot_test(onnx ingot_cases ingot_proto)
add_dependencies(test_onnx ingot)
