// Takes the bytes of the model's input from the serial port, and prints its scores.
#include "board.h"
#include "model.h"

static _Alignas(64) uint8_t workspace[MODEL_WORKSPACE_BYTES];
static _Alignas(MODEL_INPUT_0_TYPE) uint8_t input[MODEL_INPUT_0_BYTES];
static int8_t scores[MODEL_OUTPUT_0_BYTES];

static void print_digits(int number) {
  if (number >= 10) {
    print_digits(number / 10);
  }
  board_send((uint8_t)('0' + (number % 10)));
}

int main(void) {
  for (size_t i = 0; i < sizeof(input); ++i) {
    input[i] = board_receive();
  }
  const int status = model_run((const void*[]){input}, (void*[]){scores}, workspace);
  for (size_t i = 0; i < sizeof(scores) && status == 0; ++i) {
    if (scores[i] < 0) {
      board_send('-');
    }
    print_digits(scores[i] < 0 ? -scores[i] : scores[i]);
    board_send('\n');
  }
  return status;
}
