// Runs the model on what a sensor has left in memory, and prints its scores to the serial port.
#include "board.h"
#include "model.h"

static _Alignas(64) uint8_t workspace[MODEL_WORKSPACE_BYTES];
static int8_t scores[MODEL_OUTPUT_0_BYTES];

static void print_digits(int number) {
  if (number >= 10) {
    print_digits(number / 10);
  }
  board_send((uint8_t)('0' + (number % 10)));
}

int main(void) {
  const int status = model_run((const void*[]){sensor_data}, (void*[]){scores}, workspace);
  for (size_t i = 0; i < sizeof(scores) && status == 0; ++i) {
    if (scores[i] < 0) {
      board_send('-');
    }
    print_digits(scores[i] < 0 ? -scores[i] : scores[i]);
    board_send('\n');
  }
  return status;
}
