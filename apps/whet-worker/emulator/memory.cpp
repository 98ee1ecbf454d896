#include "memory.h"

#include <algorithm>
#include <span>

#include "ptx.h"

namespace whet::emulator {
namespace {

/// What memory holds before it is written. As floats of either size, it is NaNs.
constexpr char poison = '\xff';
/// No index can lead from one allocation into the next.
constexpr uint64_t allocation_spacing = uint64_t{1} << 36;

std::string name_of(SharedMemory::Thread thread) {
  return thread == SharedMemory::several ? "threads" : "thread " + std::to_string(thread);
}

[[noreturn]] void report_race(uint64_t offset, const std::string& first,
                              const std::string& second) {
  throw Violation("a race on byte " + std::to_string(offset) + " of shared memory: " + first +
                  ", and then " + second);
}

}  // namespace

char* within(std::string& memory, uint64_t start, uint64_t address, uint64_t bytes,
             const char* name) {
  const uint64_t offset = address - start;
  if (offset > memory.size() || bytes > memory.size() - offset) {
    throw Violation("out of bounds: " + std::to_string(bytes) + " bytes at byte " +
                    std::to_string(static_cast<int64_t>(offset)) + " of " + name +
                    ", whose size is " + std::to_string(memory.size()));
  }
  return memory.data() + offset;
}

uint64_t GlobalMemory::allocate(uint64_t bytes) {
  next_ += allocation_spacing;
  allocations_.emplace(next_, std::string(bytes, poison));
  return next_;
}

void GlobalMemory::free(uint64_t address) {
  if (allocations_.erase(address) == 0) {
    throw Violation("what is freed was not allocated");
  }
}

char* GlobalMemory::at(uint64_t address, uint64_t bytes) {
  const auto nearest = allocations_.find((address + (allocation_spacing / 2)) / allocation_spacing *
                                         allocation_spacing);
  if (nearest == allocations_.end()) {
    throw Violation("out of bounds: an address is near no buffer");
  }
  return within(nearest->second, nearest->first, address, bytes, "a buffer");
}

SharedMemory::SharedMemory(uint64_t bytes, size_t threads)
    : bytes_(bytes, poison), history_(bytes), batches_(threads) {}

void SharedMemory::begin_block() {
  std::ranges::fill(bytes_, poison);
  std::ranges::fill(history_, History());
  epoch_ = 1;
  for (auto& batches : batches_) {
    batches.assign(1, {});
  }
}

void SharedMemory::check_writer(uint64_t offset, Thread thread, const char* access) const {
  const History& past = history_[offset];
  if (past.is_awaited) {
    report_race(offset, name_of(past.writer) + " started a copy",
                name_of(thread) + access + " before it was awaited");
  }
  if (past.written == epoch_ && past.writer != thread) {
    report_race(offset, name_of(past.writer) + " wrote it",
                name_of(thread) + access + " with no barrier between");
  }
}

char* SharedMemory::read(uint64_t address, uint64_t bytes, Thread thread) {
  char* data = within(bytes_, shared_start, address, bytes, "shared memory");
  for (uint64_t offset = address - shared_start; bytes-- > 0; ++offset) {
    check_writer(offset, thread, " read it");
    History& past = history_[offset];
    past.reader = past.read == epoch_ && past.reader != thread ? several : thread;
    past.read = epoch_;
  }
  return data;
}

char* SharedMemory::write(uint64_t address, uint64_t bytes, Thread thread) {
  char* data = within(bytes_, shared_start, address, bytes, "shared memory");
  for (uint64_t offset = address - shared_start; bytes-- > 0; ++offset) {
    check_writer(offset, thread, " wrote it");
    History& past = history_[offset];
    if (past.read == epoch_ && past.reader != thread) {
      report_race(offset, name_of(past.reader) + " read it",
                  name_of(thread) + " wrote it with no barrier between");
    }
    past.writer = thread;
    past.written = epoch_;
  }
  return data;
}

void SharedMemory::start_copy(uint64_t address, std::string_view bytes, Thread thread) {
  std::ranges::copy(bytes, write(address, bytes.size(), thread));
  const Copy copy{address - shared_start, bytes.size()};
  for (History& past : std::span(history_).subspan(copy.offset, copy.bytes)) {
    past.is_awaited = true;
  }
  batches_[thread].back().push_back(copy);
}

void SharedMemory::await_copies(Thread thread, size_t pending) {
  for (auto& batches = batches_[thread]; batches.size() > pending + 1; batches.pop_front()) {
    for (const Copy& copy : batches.front()) {
      for (History& past : std::span(history_).subspan(copy.offset, copy.bytes)) {
        past.is_awaited = false;
        past.written = epoch_;
      }
    }
  }
}

}  // namespace whet::emulator
