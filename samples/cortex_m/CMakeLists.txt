cmake_minimum_required(VERSION 3.22)
project(Waveforms LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
# The bound on `time` makes all memory known now, and MAX_RAM fails the build if a new model outgrows the board.
ingot_add_model(waveform
  MODEL waveform.pb
  INPUTS "samples=time<=64"
  OUTPUTS probabilities
  BACKEND ${BACKEND}
  OPTIMIZE size
  MAX_RAM 16384)

include(firmware.cmake)
add_firmware(waveform main.c)
