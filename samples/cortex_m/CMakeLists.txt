cmake_minimum_required(VERSION 3.22)
project(Waveforms LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
# The bound on `time` makes all memory known now, and MAX_RAM fails the build if a new model outgrows the board.
ingot_add_model(waveform
  MODEL waveform.pb
  INPUTS "samples=time<=64"
  OUTPUTS probabilities
  CPU cortex-m4
  BACKEND ${BACKEND}
  OPTIMIZE size
  MAX_RAM 16384)

add_executable(firmware.elf main.c board.c)
target_compile_options(firmware.elf PRIVATE -Os -Wall -Wextra)
target_link_libraries(firmware.elf PRIVATE waveform)
# No system calls are linked, so anything that wanted a heap would fail here.
target_link_options(firmware.elf PRIVATE
  -T ${CMAKE_CURRENT_SOURCE_DIR}/mps2-an386.ld -nostartfiles --specs=nano.specs
  LINKER:--gc-sections LINKER:-z,noexecstack LINKER:--print-memory-usage)
set_target_properties(firmware.elf PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/mps2-an386.ld)

add_custom_target(run
  COMMAND qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel $<TARGET_FILE:firmware.elf>
  DEPENDS firmware.elf
  USES_TERMINAL)
