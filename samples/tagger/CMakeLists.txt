cmake_minimum_required(VERSION 3.22)
project(Tagger LANGUAGES C)

find_package(Ingot REQUIRED)
# The LLVM back end needs no C++ compiler.
ingot_add_model(travel MODEL model BACKEND llvm)

add_executable(tagger main.c)
target_compile_features(tagger PRIVATE c_std_99)
target_link_libraries(tagger PRIVATE travel)
target_link_options(tagger PRIVATE -static)

enable_testing()
add_test(NAME same_as_tensorflow COMMAND tagger "Book Ada a train to Tromso from Bergen on Friday at 9:45, please.")
file(READ expected.txt expected)
set_tests_properties(same_as_tensorflow PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}$")
