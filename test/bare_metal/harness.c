// Runs a compiled model without an operating system or a C library. For each set of inputs it
// prints a line "output HEX" for each output; then "stack HEX"; or at any point "error WORDS".
//
// The sets are consecutive calls, with one state.
//
// The build supplies model.h and four macros: SETS, INPUT_FILE with those sets one after another,
// INPUTS and OUTPUTS. The last two are lists such as PORT(MODEL_INPUT_0), PORT(MODEL_INPUT_1).
#include "board.h"
#include "model.h"

enum { Alignment = 64, Poison = 0xa5 };

typedef struct {
  size_t bytes;
  size_t element_bytes;
} Port;

#define PORT(name) {name##_BYTES, sizeof(name##_TYPE)}

static const Port input_ports[MODEL_INPUT_COUNT] = {INPUTS};
static const Port output_ports[MODEL_OUTPUT_COUNT] = {OUTPUTS};
static const unsigned char input_sets[] = {
#embed INPUT_FILE
};

[[noreturn]] static void fail(const char* words) {
  board_print("error ");
  board_print(words);
  board_print("\n");
  board_stop();
}

static void print_line(const char* label, const unsigned char* bytes, size_t count) {
  static const char digits[] = "0123456789abcdef";
  board_print(label);
  for (size_t i = 0; i < count; ++i) {
    board_print((char[]){digits[bytes[i] / 16], digits[bytes[i] % 16], 0});
  }
  board_print("\n");
}

static void poison(unsigned char* begin, const unsigned char* end) {
  while (begin < end) {
    *begin++ = Poison;
  }
}

static size_t poisoned_bytes(const unsigned char* begin, const unsigned char* end) {
  size_t count = 0;
  while (begin + count < end && begin[count] == Poison) {
    ++count;
  }
  return count;
}

/// Takes a poisoned buffer with margins from `*memory`, `skew` bytes past an aligned address.
static unsigned char* take(unsigned char** memory, size_t bytes, size_t skew) {
  unsigned char* buffer = __builtin_align_up(*memory, Alignment) + Alignment + skew;
  *memory = buffer + bytes + Alignment;
  poison(buffer - Alignment, *memory);
  return buffer;
}

static void check_margins(const unsigned char* buffer, size_t bytes) {
  if (poisoned_bytes(buffer - Alignment, buffer) < Alignment ||
      poisoned_bytes(buffer + bytes, buffer + bytes + Alignment) < Alignment) {
    fail("the model wrote outside a buffer");
  }
}

/// Returns the start of the next set. Buffers are no better aligned than the model's header asks.
static const unsigned char* run_set(const unsigned char* set, [[maybe_unused]] void* state,
                                    unsigned char* memory) {
  const void* inputs[MODEL_INPUT_COUNT];
  for (int i = 0; i < MODEL_INPUT_COUNT; ++i) {
    unsigned char* input = take(&memory, input_ports[i].bytes, input_ports[i].element_bytes);
    for (size_t at = 0; at < input_ports[i].bytes; ++at) {
      input[at] = *set++;
    }
    inputs[i] = input;
  }
  void* outputs[MODEL_OUTPUT_COUNT];
  for (int i = 0; i < MODEL_OUTPUT_COUNT; ++i) {
    outputs[i] = take(&memory, output_ports[i].bytes, output_ports[i].element_bytes);
  }
  unsigned char* workspace = take(&memory, model_workspace_size(), 0);

#if MODEL_STATE_BYTES > 0
  const int status = model_call(nullptr, state, inputs, outputs, workspace);
#else
  const int status = model_run(inputs, outputs, workspace);
#endif
  if (status != 0) {
    fail(status == MODEL_UNSUPPORTED_CPU ? "the model refused the CPU" : "the model failed");
  }
  check_margins(workspace, MODEL_WORKSPACE_BYTES);
  for (int i = 0; i < MODEL_OUTPUT_COUNT; ++i) {
    check_margins(outputs[i], output_ports[i].bytes);
    print_line("output ", outputs[i], output_ports[i].bytes);
  }
  return set;
}

void harness(void) {
  enum { OwnFrames = 256 };
  poison(stack_bottom, (unsigned char*)__builtin_frame_address(0) - OwnFrames);

  const unsigned char* set = input_sets;
  unsigned char* memory = free_memory;
  unsigned char* state = take(&memory, model_state_size(), 0);
  model_reset(state);
  for (int i = 0; i < SETS; ++i) {
    set = run_set(set, state, memory);
    check_margins(state, MODEL_STATE_BYTES);
  }

  const size_t unused = poisoned_bytes(stack_bottom, stack_top);
  if (unused == 0) {
    fail("the stack overflowed");
  }
  const uint32_t used = stack_top - stack_bottom - unused;
  print_line("stack ", (const unsigned char*)&used, sizeof used);
  board_stop();
}
