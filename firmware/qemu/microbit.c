// The BBC micro:bit, with far more RAM than a real one. Its Cortex-M0 faults where a later core
// would forgive: on other cores' instructions, and on accesses that are not aligned.
#include "qemu.h"

enum {
  Memory = 0x20010000,
  TimerStart = 0x40008000,
  TimerCapture = 0x40008040,
  TimerWidth = 0x40008508,
  TimerPrescaler = 0x40008510,
  TimerCaptured = 0x40008540,
};

uint32_t whet_board_count(void) {
  WORD_AT(TimerCapture) = 1;
  return WORD_AT(TimerCaptured);
}

void start(void) {
  enum { Has32Bits = 3 };
  static const struct WhetBoard board = {
      .memory = (void*)Memory, .memory_bytes = MemoryBytes, .is_emulated = true};
  WORD_AT(TimerWidth) = Has32Bits;
  WORD_AT(TimerPrescaler) = 0;
  WORD_AT(TimerStart) = 1;
  whet_firmware_serve(&board);
}
