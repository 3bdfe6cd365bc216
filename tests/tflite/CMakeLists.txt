ingot_test(tflite ingot_cases)
target_include_directories(test_tflite SYSTEM PRIVATE ${INGOT_FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(test_tflite PRIVATE ${INGOT_FLATBUFFERS_LIBRARY})
