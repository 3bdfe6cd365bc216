cmake_minimum_required(VERSION 3.22)
project(Search LANGUAGES C)

set(SEARCH_MODEL ${CMAKE_CURRENT_SOURCE_DIR}/model CACHE PATH "A SavedModel that make_model.py or export_minilm.py wrote")

find_package(Ingot REQUIRED)
ingot_add_model(encoder MODEL ${SEARCH_MODEL} BACKEND llvm)

add_executable(search main.c)
target_compile_features(search PRIVATE c_std_99)
target_link_libraries(search PRIVATE encoder)

enable_testing()
add_test(NAME same_as_tensorflow COMMAND search "Which boats sail to the island?" "FERRIES leave the harbour at noon."
         "The café bakes bread." "Rain is forecast for Tromsø.")
file(READ ${SEARCH_MODEL}/expected.txt expected)
set_tests_properties(same_as_tensorflow PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}$")
