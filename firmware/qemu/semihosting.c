// The stream of an emulated board is qemu's own stdin and stdout, which semihosting reaches a
// hundred times as fast as an emulated serial port would.
#include <stdint.h>

#include "whet_firmware.h"

enum Operation { Open = 0x01, Write = 0x05, Read = 0x06, Exit = 0x18 };

#ifdef __riscv
// The three instructions are what qemu looks for. They must be whole ones, in one page.
__attribute__((naked, aligned(16))) static uintptr_t ask_host(enum Operation, uintptr_t) {
  __asm__(
      ".option push\n .option norvc\n slli zero, zero, 31\n ebreak\n srai zero, zero, 7\n"
      ".option pop\n ret");
}
#else
__attribute__((naked)) static uintptr_t ask_host(enum Operation, uintptr_t) {
  __asm__("bkpt 0xab\n bx lr");
}
#endif

static uintptr_t ask_with(enum Operation operation, uintptr_t first, uintptr_t second,
                          uintptr_t third) {
  volatile uintptr_t arguments[] = {first, second, third};
  return ask_host(operation, (uintptr_t)arguments);
}

enum Mode { ForReading = 0, ForWriting = 4 };

/// Returns how many bytes have moved. Once whet has closed the stream, it ends qemu instead.
static size_t transfer(enum Mode mode, const uint8_t* bytes, size_t count) {
  enum { ApplicationExit = 0x20026 };
  static const char terminal[] = ":tt";
  static uintptr_t files[2];
  uintptr_t* file = &files[mode == ForWriting];
  if (*file == 0) {
    *file = ask_with(Open, (uintptr_t)terminal, mode, sizeof(terminal) - 1);
  }
  const size_t left = ask_with(mode == ForWriting ? Write : Read, *file, (uintptr_t)bytes, count);
  if (left >= count) {
    ask_host(Exit, ApplicationExit);
  }
  return count - left;
}

size_t whet_board_read(uint8_t* bytes, size_t most) {
  return transfer(ForReading, bytes, most);
}

void whet_board_write(const uint8_t* bytes, size_t count) {
  for (size_t done = 0; done < count;) {
    done += transfer(ForWriting, bytes + done, count - done);
  }
}
