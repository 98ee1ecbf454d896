// A port of whet's firmware: three functions, and a region of RAM.
#include "board.h"
#include "whet_firmware.h"

size_t whet_board_read(uint8_t* bytes, size_t most) {
  (void)most;
  bytes[0] = board_receive();
  return 1;
}

void whet_board_write(const uint8_t* bytes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    board_send(bytes[i]);
  }
}

uint32_t whet_board_count(void) {
  return board_ticks();
}

int main(void) {
  static uint8_t memory[128 * 1024];
  // On hardware, leave out `is_emulated`, and give `counts_per_second`.
  static const struct WhetBoard board = {
      .memory = memory, .memory_bytes = sizeof(memory), .name = "mps2", .is_emulated = true};
  whet_firmware_serve(&board);
}
