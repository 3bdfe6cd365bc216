# add_firmware(MODEL SOURCE...) links the sources and a model's target into firmware.elf, for this folder's board.
# The target `run` starts that in QEMU.
function(add_firmware model)
  set(board ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_executable(firmware.elf ${ARGN} ${board}/board.c)
  target_include_directories(firmware.elf PRIVATE ${board})
  target_compile_options(firmware.elf PRIVATE -Os -Wall -Wextra)
  target_link_libraries(firmware.elf PRIVATE ${model})
  # No system calls are linked, so anything that wanted a heap would fail here.
  target_link_options(firmware.elf PRIVATE
    -T ${board}/mps2-an386.ld -nostartfiles --specs=nano.specs
    LINKER:--gc-sections LINKER:-z,noexecstack LINKER:--print-memory-usage)
  set_target_properties(firmware.elf PROPERTIES LINK_DEPENDS ${board}/mps2-an386.ld)

  add_custom_target(run
    COMMAND qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel $<TARGET_FILE:firmware.elf>
    DEPENDS firmware.elf
    USES_TERMINAL)
endfunction()
