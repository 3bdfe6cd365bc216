find_package(nlohmann_json REQUIRED)
find_program(INGOT_RUSTC rustc HINTS $ENV{HOME}/.cargo/bin)

ingot_test(limits ingot_support ingot_proto nlohmann_json::nlohmann_json)
add_dependencies(test_limits ingot ingot_python)
target_compile_definitions(test_limits PRIVATE CMAKE="${CMAKE_COMMAND}" RUSTC="${INGOT_RUSTC}")
# For the builders in tflite_generated.h.
target_include_directories(test_limits SYSTEM PRIVATE
  ${PROJECT_BINARY_DIR}/compiler/frontend/tflite/generated ${INGOT_FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(test_limits PRIVATE ingot_tflite)
