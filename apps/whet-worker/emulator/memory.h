// The memories of the emulated GPU. Each has its own range of addresses, and throws Violation for
// an access outside its bounds.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace whet::emulator {

inline constexpr uint64_t shared_start = uint64_t{1} << 28;
inline constexpr uint64_t local_start = uint64_t{1} << 30;
inline constexpr uint64_t global_start = uint64_t{1} << 40;

/// `bytes` from `address` on, in a memory called `name` that starts at `start`.
char* within(std::string& memory, uint64_t start, uint64_t address, uint64_t bytes,
             const char* name);

class GlobalMemory {
 public:
  uint64_t allocate(uint64_t bytes);
  void free(uint64_t address);
  char* at(uint64_t address, uint64_t bytes);

 private:
  std::map<uint64_t, std::string> allocations_;
  uint64_t next_ = global_start;
};

/// Two accesses to a byte race if they come from different threads with no barrier in between, and
/// one is a write. A copy in the background races with every access until its thread has waited.
class SharedMemory {
 public:
  using Thread = uint16_t;
  /// For a read that is no one thread's.
  static constexpr Thread several = 0xffff;

  SharedMemory(uint64_t bytes, size_t threads);

  void begin_block();
  void pass_barrier() { ++epoch_; }

  char* read(uint64_t address, uint64_t bytes, Thread thread);
  char* write(uint64_t address, uint64_t bytes, Thread thread);

  void start_copy(uint64_t address, std::string_view bytes, Thread thread);
  void commit_copies(Thread thread) { batches_[thread].emplace_back(); }
  /// For all committed batches but the latest `pending`.
  void await_copies(Thread thread, size_t pending);

 private:
  struct History {
    uint32_t written = 0;  ///< In which epoch.
    uint32_t read = 0;
    Thread writer = 0;
    Thread reader = 0;
    bool is_awaited = false;
  };

  struct Copy {
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  void check_writer(uint64_t offset, Thread thread, const char* access) const;

  std::string bytes_;
  std::vector<History> history_;
  uint32_t epoch_ = 0;
  /// For each thread. The last is not yet committed.
  std::vector<std::deque<std::vector<Copy>>> batches_;
};

}  // namespace whet::emulator
