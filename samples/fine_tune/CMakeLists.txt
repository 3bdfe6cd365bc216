cmake_minimum_required(VERSION 3.22)
project(FineTune LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
# Two functions share the variables. The bounds on the batch make all memory known now.
ingot_add_model(shapes
  MODEL model/shapes.meta
  FUNCTIONS "train=loss,train" "predict=probabilities"
  INPUTS "samples=batch<=8,32" "labels=batch<=8"
  BACKEND ${BACKEND}
  OPTIMIZE size
  MAX_RAM 32768)

include(../cortex_m/firmware.cmake)
add_firmware(shapes main.c)
