/* The memory of Arm's MPS2 board with the AN386 image: a Cortex-M4F. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(board_start)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  /* Before the rule for .rodata, which would take them. Name another region to put them in external flash. */
  .weights : { *(.rodata.ingot_weights) } > FLASH
  .text : { *(.text .text.* .rodata .rodata.* .srodata*) } > FLASH
  /* Nothing unwinds the stack. */
  /DISCARD/ : { *(.ARM.exidx* .eh_frame .note.GNU-stack) }

  .data : ALIGN(4) {
    board_data = .;
    *(.data .data.* .sdata*)
    board_data_end = .;
  } > RAM AT > FLASH
  board_data_image = LOADADDR(.data);

  .bss (NOLOAD) : {
    board_bss = .;
    *(.bss .bss.* .sbss* COMMON)
    board_bss_end = .;
  } > RAM

  board_stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
