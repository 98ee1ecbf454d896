// qemu's own RISC-V board. With `-icount shift=0`, its core counts instructions itself.
#include "qemu.h"

enum { Deadline = 0x2004000, Time = 0x200bff8 };

/// The timer ticks once in 100 instructions. An alarm may be late, and this needs no division.
enum { AssumedPerTick = 64 };

uint32_t whet_board_count(void) {
  uint32_t instructions;
  __asm__ volatile("csrr %0, minstret" : "=r"(instructions));
  return instructions;
}

static void set_alarm(uint64_t counts) {
  enum { TimerInterrupt = 1 << 7 };
  const uint64_t now = *(volatile uint64_t*)Time;
  *(volatile uint64_t*)Deadline = counts == 0 ? INT64_MAX : now + (counts / AssumedPerTick);
  __asm__ volatile("csrw mie, %0" ::"r"(TimerInterrupt));
}

[[gnu::used]] static void serve(void) {
  static const struct WhetBoard board = {.memory = (void*)0x81000000,
                                         .memory_bytes = MemoryBytes,
                                         .is_emulated = true,
                                         .alarm = set_alarm};
  whet_firmware_serve(&board);
}

[[gnu::naked, gnu::section(".start")]] void start(void) {
  __asm__("la sp, stack_top\n tail serve");
}
