// Arm's MPS2 boards, which have a Cortex-M3, M4 or M7, and the MPS3 with a Cortex-M55. The
// architecture that this is compiled for tells which: the Cortex-M7's has its memory elsewhere.
#include "qemu.h"

#if __ARM_ARCH >= 8
enum { Memory = 0x60000000, Counter = 0x49302018 };
#elif defined(__ARM_ARCH_7EM__)
enum { Memory = 0x60000000, Counter = 0x40028018 };
#else
enum { Memory = 0x21000000, Counter = 0x40028018 };
#endif

uint32_t whet_board_count(void) {
  return WORD_AT(Counter);
}

void start(void) {
  static const struct WhetBoard board = {
      .memory = (void*)Memory, .memory_bytes = MemoryBytes, .is_emulated = true};
  whet_firmware_serve(&board);
}
