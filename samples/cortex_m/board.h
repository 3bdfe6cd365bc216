/* What the board gives a program, beyond calling main. */
#pragma once

#include <stdint.h>

/* To the debugger, or to QEMU's terminal. */
void board_print(const char* text);

static inline void board_print_number(uint32_t number) {
  char digits[11] = {0};
  char* first = digits + 10;
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number != 0);
  board_print(first);
}
