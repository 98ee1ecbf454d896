// libFuzzer's entry points.
#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "fuzz.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/random.h"

namespace {

/// Changing bytes seldom spells one of these.
constexpr std::array awkward_numbers{"0",
                                     "-1",
                                     "1",
                                     "65536",
                                     "2147483647",
                                     "2147483648",
                                     "-2147483648",
                                     "4611686018427387904",
                                     "9223372036854775807",
                                     "-9223372036854775808",
                                     "1e-45",
                                     "3e38",
                                     "1e300"};

/// Replaces some number in a text, if it has one.
std::string with_awkward_number(std::string text, whet::Random& random) {
  const size_t begin = text.find_first_of("-0123456789", random.below(std::ssize(text) + 1));
  if (begin != std::string::npos) {
    const size_t end = text.find_first_not_of("-0123456789.e", begin);
    text.replace(begin, end - begin, random.pick(awkward_numbers));
  }
  return text;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  whet::Random random(seed);
  const std::string text(data, data + size);
  if (text.find('\0') == std::string::npos && random.chance(0.3)) {
    const std::string changed = with_awkward_number(text, random).substr(0, capacity);
    return std::ranges::copy(changed, data).out - data;
  }
  return LLVMFuzzerMutate(data, size, capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  whet::log::set_level(whet::log::Level::Error);
  try {
    whet::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const whet::UserError& refusal) {
    whet::ensure(*refusal.what() != '\0', "a refusal gives no reason");
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
