/* Start-up code and output for QEMU's 32-bit RISC-V machine `virt`, whose memory starts as zeros. */
#include <string.h>

#include "board.h"

extern char board_data[], board_data_end[], board_data_image[];

int main(void);

#define UART (*(volatile char*)0x10000000)
#define FINISHER (*(volatile uint32_t*)0x100000)
enum { kSuccess = 0x5555, kFailure = 0x13333 };

void board_print(const char* text) {
  while (*text != '\0') UART = *text++;
}

__attribute__((used, aligned(4))) static void fault(void) {
  board_print("fault\n");
  FINISHER = kFailure;
}

__attribute__((used)) static void run(void) {
  memcpy(board_data, board_data_image, (size_t)(board_data_end - board_data));
  FINISHER = main() == 0 ? kSuccess : kFailure;
}

__asm__(
    ".pushsection .vectors, \"ax\"\n"
    ".option arch, +zicsr\n"
    ".globl board_start\n"
    "board_start:\n"
    "  la sp, board_stack_top\n"
    "  la t0, fault\n"
    "  csrw mtvec, t0\n"
    "  j run\n"
    ".popsection");
