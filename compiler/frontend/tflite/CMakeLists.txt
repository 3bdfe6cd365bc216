find_program(INGOT_FLATC flatc REQUIRED)
find_path(INGOT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_library(INGOT_FLATBUFFERS_LIBRARY NAMES libflatbuffers.a flatbuffers REQUIRED)

set(schema ${PROJECT_SOURCE_DIR}/proto/tflite.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/tflite_generated.h DEPENDS ${schema} VERBATIM
  COMMAND ${INGOT_FLATC} --cpp --scoped-enums -o ${generated} ${schema})

ingot_component(tflite ingot_importer ingot_tensor)
target_sources(ingot_tflite PRIVATE ${generated}/tflite_generated.h)
target_include_directories(ingot_tflite SYSTEM PRIVATE ${generated} ${INGOT_FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(ingot_tflite PRIVATE ${INGOT_FLATBUFFERS_LIBRARY})
ingot_list_op_files()
