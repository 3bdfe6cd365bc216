# Three models, from both back ends, in one program.
cmake_minimum_required(VERSION 3.22)
project(three_models LANGUAGES CXX)

find_package(Ingot REQUIRED)
find_package(Threads REQUIRED)

set(fixtures ../../fixtures/file_forms)
ingot_add_model(counter MODEL ${fixtures}/two_signatures/saved_model SIGNATURES add scale BACKEND cpp)
ingot_add_model(words MODEL ${fixtures}/text_with_assets/saved_model BACKEND llvm NAMESPACE acme::words)
ingot_add_model(layer MODEL layer.pbtxt INPUTS "x=batch,256" OUTPUTS y BACKEND cpp)

add_executable(three_models main.cpp)
target_compile_features(three_models PRIVATE cxx_std_17)
target_link_libraries(three_models PRIVATE counter words layer Threads::Threads)
