// A model's state, as it is before the first call.
#include <stddef.h>

/// So many bytes, which repeat a pattern.
struct Filling {
  const char* pattern;
  size_t pattern_bytes;
  size_t bytes;
};

extern const struct Filling fillings[];
extern const size_t filling_count;

void reset(char* state) {
  for (const struct Filling* filling = fillings; filling != fillings + filling_count; ++filling) {
    for (const char* end = state + filling->bytes; state != end;) {
      for (size_t i = 0; i < filling->pattern_bytes; ++i) {
        *state++ = filling->pattern[i];
      }
    }
  }
}
