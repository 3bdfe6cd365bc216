/* Start-up code for a Cortex-M, and output through semihosting. */
#include "board.h"

#include <string.h>

/* From the linker script. */
extern char board_data[], board_data_end[], board_data_image[], board_bss[], board_bss_end[], board_stack_top[];

int main(void);

#define CONFIGURATION (*(volatile uint32_t*)0xe000ed14)
#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xe000ed88)
enum { kTrapUnaligned = 1 << 3, kUseFloatingPoint = 0xf << 20 };
enum { kWriteText = 0x04, kExit = 0x18, kSuccess = 0x20026, kFailure = 0x20023 };

static void semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char* text) { semihost(kWriteText, (uintptr_t)text); }

static void stop(int status) {
  for (;;) semihost(kExit, status == 0 ? kSuccess : kFailure);
}

static void fault(void) {
  board_print("fault\n");
  stop(1);
}

/* newlib's memcpy makes unaligned accesses, which this board traps, when it is given odd addresses. Copies of int8
 * tensors have those. `volatile` keeps the compiler from turning these loops into calls of memcpy. */
void* memcpy(void* restrict destination, const void* restrict source, size_t bytes) {
  typedef uint32_t __attribute__((may_alias)) word;
  size_t done = 0;
  if (((uintptr_t)destination | (uintptr_t)source) % sizeof(word) == 0) {
    for (; done + sizeof(word) <= bytes; done += sizeof(word))
      *(volatile word*)((char*)destination + done) = *(const word*)((const char*)source + done);
  }
  for (; done < bytes; ++done) ((volatile char*)destination)[done] = ((const char*)source)[done];
  return destination;
}

void board_start(void) {
#ifdef __ARM_FP
  COPROCESSOR_ACCESS |= kUseFloatingPoint;
#endif
  CONFIGURATION |= kTrapUnaligned;
  __asm__ volatile("dsb\nisb" : : : "memory");
  memcpy(board_data, board_data_image, (size_t)(board_data_end - board_data));
  memset(board_bss, 0, (size_t)(board_bss_end - board_bss));
  stop(main());
}

/* Every fault that is not enabled by itself becomes a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {board_stack_top, board_start, fault, fault};
