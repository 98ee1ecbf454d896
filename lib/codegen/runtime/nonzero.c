// How many flags are set, then their indices, then zeros: one element more than there are flags.
#include <stddef.h>
#include <stdint.h>

struct Numbers {
  int64_t length;
};

void nonzero(const uint8_t* flags, const struct Numbers* numbers, int32_t* result,
             [[maybe_unused]] void* scratch) {
  const size_t length = (size_t)numbers->length;
  int32_t* indices = result + 1;
  size_t count = 0;
  for (size_t i = 0; i < length; ++i) {
    indices[i] = 0;
    // Without a branch, which data would make unpredictable.
    indices[count] = flags[i] != 0 ? (int32_t)i : 0;
    count += flags[i] != 0;
  }
  result[0] = (int32_t)count;
}
