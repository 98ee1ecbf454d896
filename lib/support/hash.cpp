#include "whet/support/hash.h"

#include <charconv>

#include <fmt/core.h>
#include <xxhash.h>

namespace whet {

Hash Hash::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::optional<Hash> Hash::parse(std::string_view hex) {
  constexpr size_t half = 16;
  const auto read_half = [](const char* start, uint64_t& value) {
    return std::from_chars(start, start + half, value, 16).ptr == start + half;
  };
  Hash hash;
  if (hex.size() == 2 * half && read_half(&hex[0], hash.high) && read_half(&hex[half], hash.low)) {
    return hash;
  }
  return std::nullopt;
}

std::string Hash::hex() const {
  return fmt::format("{:016x}{:016x}", high, low);
}

}  // namespace whet
