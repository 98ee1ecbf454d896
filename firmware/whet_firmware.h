// A worker for a board with no operating system. whet sends it code and data over a stream of
// bytes, and it runs them and counts. docs/microcontrollers.md shows a port.
//
// Compile serve.c, cortex_m.c and riscv.c for the board's own core, define the three functions
// below, and call whet_firmware_serve() in privileged mode.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Waits for at least one byte, and returns how many it has stored.
size_t whet_board_read(uint8_t* bytes, size_t most);

/// Returns once the bytes are sent.
void whet_board_write(const uint8_t* bytes, size_t count);

/// A counter that goes up with the core's cycles, and wraps. It is read while interrupts are off,
/// and on a Cortex-M it cannot be SysTick, which the worker borrows.
uint32_t whet_board_count(void);

struct WhetBoard {
  /// RAM that the core can execute, and that nothing else uses.
  void* memory;
  size_t memory_bytes;

  // The rest may be left out.

  /// A word or two that tell boards apart in logs.
  const char* name;
  /// The counter's rate. Without it, a cycle is reported as a nanosecond.
  uint32_t counts_per_second;
  /// In an emulator whose clock goes by instructions, as qemu's does with `-icount`.
  bool is_emulated;
  /// Only on RISC-V, which has no timer of its own: raises an interrupt after so many counts, and
  /// masks all others. A count of 0 undoes both. Without it, code that hangs needs a watchdog or a
  /// reset.
  void (*alarm)(uint64_t counts);
};

__attribute__((noreturn)) void whet_firmware_serve(const struct WhetBoard* board);

#ifdef __cplusplus
}
#endif
