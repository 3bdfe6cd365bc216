cmake_minimum_required(VERSION 3.22)
project(Smoother LANGUAGES CXX)

find_package(Ingot REQUIRED)
ingot_add_model(smoother SHARED MODEL model.pb INPUTS series=time rate OUTPUTS smoothed)

enable_testing()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME same_as_python COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/smooth.py $<TARGET_FILE:smoother>)
