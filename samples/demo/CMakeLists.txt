cmake_minimum_required(VERSION 3.22)
project(Demo LANGUAGES CXX)

find_package(Ingot REQUIRED)
ingot_add_model(forecaster MODEL model)

add_executable(demo main.cpp)
target_compile_features(demo PRIVATE cxx_std_17)
target_link_libraries(demo PRIVATE forecaster)

enable_testing()
add_test(NAME same_as_tensorflow COMMAND demo Cinder 0)
file(READ expected.txt expected)
set_tests_properties(same_as_tensorflow PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}")
