// Start-up for Arm's MPS2 and MPS3 boards. Output goes through semihosting.
#include <stdint.h>

#include "board.h"

static void semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char* text) {
  enum { WriteString = 0x04 };
  semihost(WriteString, (uintptr_t)text);
}

void board_stop(void) {
  enum { Exit = 0x18, ApplicationExit = 0x20026 };
  semihost(Exit, ApplicationExit);
  __builtin_unreachable();
}

void reset(void) {
  // Coprocessors 10 and 11 are the floating-point unit and Helium.
  volatile uint32_t* const coprocessor_access = (uint32_t*)0xe000ed88;
  *coprocessor_access |= 0xf << 20;
  __asm__ volatile("dsb; isb" ::: "memory");
  harness();
}

static void fault(void) {
  board_print("error the processor took a hard fault\n");
  board_stop();
}

[[gnu::used, gnu::section(".vectors")]] static const struct {
  void* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
