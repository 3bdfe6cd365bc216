find_package(Catch2 REQUIRED)

add_library(ingot_test_main STATIC common/main.cpp)
target_link_libraries(ingot_test_main PUBLIC ingot_options Catch2::Catch2)
target_compile_definitions(ingot_test_main PUBLIC
  INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INGOT_BINARY_DIR="${PROJECT_BINARY_DIR}")
# Catch2's macros are slow to optimise, and the tests spend their time in the code under test.
set_target_properties(ingot_test_main PROPERTIES INGOT_UNOPTIMIZED ON)

# ingot_test(NAME USES...) makes the test program test_NAME from the sources in the current folder.
function(ingot_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE ingot_test_main ${ARGN})
  set_target_properties(test_${name} PROPERTIES INGOT_UNOPTIMIZED ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
