cmake_minimum_required(VERSION 3.22)
project(Int8Waveforms LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
ingot_add_model(waveform
  MODEL waveform.tflite
  ALIASES output_0=probabilities
  CPU cortex-m4
  BACKEND ${BACKEND}
  MAX_RAM 4096)

set(board ${CMAKE_CURRENT_SOURCE_DIR}/../cortex_m)
add_executable(firmware.elf main.c ${board}/board.c)
target_include_directories(firmware.elf PRIVATE ${board})
target_compile_options(firmware.elf PRIVATE -Os -Wall -Wextra)
target_link_libraries(firmware.elf PRIVATE waveform)
target_link_options(firmware.elf PRIVATE
  -T ${board}/mps2-an386.ld -nostartfiles --specs=nano.specs
  LINKER:--gc-sections LINKER:-z,noexecstack LINKER:--print-memory-usage)

add_custom_target(run
  COMMAND qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel $<TARGET_FILE:firmware.elf>
  DEPENDS firmware.elf
  USES_TERMINAL)
