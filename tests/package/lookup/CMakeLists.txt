# A C project whose model has a graph, a checkpoint and a vocabulary: a copy of file_forms/text_with_assets.
cmake_minimum_required(VERSION 3.22)
project(lookup LANGUAGES C)

find_package(Ingot 0.1 REQUIRED)
ingot_add_model(vocabulary MODEL "${MODEL}" INPUTS "word=count<=4" OUTPUTS id ALIASES "id=line")

add_executable(lookup main.c)
target_link_libraries(lookup PRIVATE vocabulary)
