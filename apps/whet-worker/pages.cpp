#include "pages.h"

#include <cerrno>
#include <new>
#include <system_error>

#include <sys/mman.h>
#include <unistd.h>

#include "whet/support/arithmetic.h"

namespace whet::worker {
namespace {

char* map(void* address, size_t bytes, int access, int flags) {
  void* mapped = ::mmap(address, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (mapped == MAP_FAILED) {
    throw std::bad_alloc();
  }
  return static_cast<char*>(mapped);
}

}  // namespace

uint64_t physical_memory() {
  static const uint64_t bytes = uint64_t{1} * ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return bytes;
}

Pages::Pages(uint64_t at_least, Kind kind) {
  if (at_least > physical_memory() || at_least > SIZE_MAX / 2) {
    throw std::bad_alloc();
  }
  size_ = round_up(at_least == 0 ? 1 : at_least, ::sysconf(_SC_PAGESIZE));
  data_ = map(nullptr, size_ + (2 * guard_bytes), PROT_NONE, 0) + guard_bytes;
  map(data_, size_, PROT_READ | PROT_WRITE, MAP_FIXED | (kind == Kind::Usual ? MAP_POPULATE : 0));
  if (kind == Kind::Huge) {
    ::madvise(data_, size_, MADV_HUGEPAGE);  // Only advice.
  }
}

Pages::~Pages() {
  if (data_ != nullptr) {
    ::munmap(data_ - guard_bytes, size_ + (2 * guard_bytes));
  }
}

void Pages::allow(int access) const {
  if (::mprotect(data_, size_, access) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot change access to memory");
  }
}

}  // namespace whet::worker
