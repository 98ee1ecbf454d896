#include "board.h"

#define WORD_AT(address) (*(volatile uint32_t*)(address))
#define SERIAL_DATA WORD_AT(0x40004000)
#define SERIAL_STATE WORD_AT(0x40004004)
#define SERIAL_CONTROL WORD_AT(0x40004008)
#define SERIAL_DIVIDER WORD_AT(0x40004010)
#define TICKS WORD_AT(0x40028018)
#define RESET_CONTROL WORD_AT(0xe000ed0c)
#define COPROCESSOR_ACCESS WORD_AT(0xe000ed88)

enum { Hertz = 25000000, Baud = 115200 };
enum { IsSending = 1, HasReceived = 2, SendsAndReceives = 3 };
enum { FloatsAreOn = 0xf << 20, RequestsReset = 0x05fa0004 };

uint8_t board_receive(void) {
  while ((SERIAL_STATE & HasReceived) == 0) {
  }
  return (uint8_t)SERIAL_DATA;
}

void board_send(uint8_t byte) {
  SERIAL_DATA = byte;
  while ((SERIAL_STATE & IsSending) != 0) {
  }
}

uint32_t board_ticks(void) {
  return TICKS;
}

static void reset(void) {
  RESET_CONTROL = RequestsReset;
  while (1) {
  }
}

/// From board.ld.
extern uint8_t data_in_flash[], data_start[], data_end[], zeros_start[], zeros_end[], stack_top[];

void board_start(void) {
  const uint8_t* first_value = data_in_flash;
  for (volatile uint8_t* byte = data_start; byte < data_end; ++byte) {
    *byte = *first_value++;
  }
  for (volatile uint8_t* byte = zeros_start; byte < zeros_end; ++byte) {
    *byte = 0;
  }
  COPROCESSOR_ACCESS |= FloatsAreOn;
  SERIAL_DIVIDER = Hertz / Baud;
  SERIAL_CONTROL = SendsAndReceives;
  (void)SERIAL_DATA;  // Drops a stale byte. Until that, qemu may not look for new ones.
  main();
  reset();
}

__attribute__((used, section(".vectors"))) static const struct {
  void* stack;
  void (*start)(void);
  void (*faults[2])(void);
} vectors = {stack_top, board_start, {reset, reset}};
