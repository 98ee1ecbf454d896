#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace whet {

/// XXH3's 128-bit hash: the same on every machine and in every release.
struct Hash {
  uint64_t high = 0;
  uint64_t low = 0;

  static Hash of(std::string_view bytes);
  /// Reads what hex() writes.
  static std::optional<Hash> parse(std::string_view hex);

  /// 32 lower-case digits, as `xxhsum -H2` prints them.
  std::string hex() const;

  auto operator<=>(const Hash&) const = default;
};

}  // namespace whet

template <>
struct std::hash<whet::Hash> {
  size_t operator()(const whet::Hash& value) const noexcept { return value.low; }
};
