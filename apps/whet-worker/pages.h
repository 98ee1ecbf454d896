#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace whet::worker {

/// What constants and workspaces are aligned to.
inline constexpr size_t cache_line = 64;

uint64_t physical_memory();

/// Whole pages, writable at first, with a stretch on either side that faults when touched.
class Pages {
 public:
  static constexpr size_t guard_bytes = 1 << 20;

  /// Huge pages are much quicker to come by, but flatter the code that is timed on them.
  enum class Kind : uint8_t { Usual, Huge };

  /// Throws if the machine does not have `at_least` bytes to give.
  explicit Pages(uint64_t at_least, Kind kind = Kind::Usual);
  Pages(Pages&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  ~Pages();

  char* data() const { return data_; }
  size_t size() const { return size_; }

  /// Takes mprotect's flags.
  void allow(int access) const;

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace whet::worker
