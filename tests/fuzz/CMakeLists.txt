# See docs/testing.md. Each file NAME_fuzzer.cpp becomes the program fuzz_NAME.
add_executable(write_seeds write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE ingot_cases ingot_proto)
target_compile_definitions(write_seeds PRIVATE INGOT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
set_target_properties(write_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(NOT INGOT_FUZZ)
  return()
endif()

function(ingot_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ingot_options ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

foreach(name IN ITEMS protobuf strings table wav)
  ingot_fuzzer(${name})
endforeach()
ingot_fuzzer(checkpoint ingot_load ingot_proto)
ingot_fuzzer(graph ingot_frontend ingot_proto)
ingot_fuzzer(npz ingot_support)
ingot_fuzzer(regex ingot_frontend)
