cmake_minimum_required(VERSION 3.22)
project(FineTune LANGUAGES C CXX)

find_package(Ingot REQUIRED)

set(BACKEND cpp CACHE STRING "Ingot's back end: cpp or llvm")
# Two functions share the variables. The bounds on the batch make all memory known now.
ingot_add_model(shapes
  MODEL model/shapes.meta
  FUNCTIONS "train=loss,train" "predict=probabilities"
  INPUTS "samples=batch<=8,32" "labels=batch<=8"
  CPU cortex-m4
  BACKEND ${BACKEND}
  OPTIMIZE size
  MAX_RAM 32768)

set(board ${CMAKE_CURRENT_SOURCE_DIR}/../cortex_m)
add_executable(firmware.elf main.c ${board}/board.c)
target_include_directories(firmware.elf PRIVATE ${board})
target_compile_options(firmware.elf PRIVATE -Os -Wall -Wextra)
target_link_libraries(firmware.elf PRIVATE shapes)
# No system calls are linked, so anything that wanted a heap would fail here.
target_link_options(firmware.elf PRIVATE
  -T ${board}/mps2-an386.ld -nostartfiles --specs=nano.specs
  LINKER:--gc-sections LINKER:-z,noexecstack LINKER:--print-memory-usage)

add_custom_target(run
  COMMAND qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel $<TARGET_FILE:firmware.elf>
  DEPENDS firmware.elf
  USES_TERMINAL)
