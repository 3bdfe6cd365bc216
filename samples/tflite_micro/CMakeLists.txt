cmake_minimum_required(VERSION 3.22)
project(Int8Waveforms LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
ingot_add_model(waveform
  MODEL waveform.tflite
  ALIASES output_0=probabilities
  BACKEND ${BACKEND}
  MAX_RAM 4096)

include(../cortex_m/firmware.cmake)
add_firmware(waveform main.c)
