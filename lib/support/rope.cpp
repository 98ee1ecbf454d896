#include "whet/support/rope.h"

#include <algorithm>
#include <cstdio>

#include <sys/mman.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY  // For a state on the stack.
#include <xxhash.h>

#include "whet/support/error.h"
#include "whet/support/file.h"

namespace whet {
namespace {

constexpr size_t chunk_bytes = size_t{4} << 20;
/// To page out less is not worth a system call.
constexpr size_t smallest_page_out = size_t{64} << 10;

/// The pages of an open file, which outlast its descriptor and its name.
class Pages : public Bytes::Owner {
 public:
  Pages(int descriptor, size_t size)
      : start_(::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0)), size_(size) {
    if (start_ == MAP_FAILED) {
      throw EnvironmentError("cannot map a temporary file: {}", last_system_error());
    }
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() override { ::munmap(start_, size_); }

  std::string_view view() const { return {static_cast<const char*>(start_), size_}; }
  void page_out() const override { ::madvise(start_, size_, MADV_DONTNEED); }

 private:
  void* start_;
  size_t size_;
};

}  // namespace

void for_each_chunk(const Rope& rope, const std::function<void(std::string_view)>& take) {
  for (const Bytes& piece : rope.pieces()) {
    for (size_t start = 0; start < piece.view().size(); start += chunk_bytes) {
      const std::string_view chunk = piece.view().substr(start, chunk_bytes);
      take(chunk);
      if (chunk.size() >= smallest_page_out) {
        piece.page_out();
      }
    }
  }
}

Hash hash_of(const Rope& rope) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for_each_chunk(rope, [&](std::string_view chunk) {
    XXH3_128bits_update(&state, chunk.data(), chunk.size());
  });
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return {hash.high64, hash.low64};
}

Rope spilled(const Rope& rope, const Deadline& deadline) {
  if (rope.empty()) {
    return rope;
  }
  const auto close = [](FILE* open) { static_cast<void>(std::fclose(open)); };
  // The folder, and with it the file's name, is gone at the end of this statement.
  const std::unique_ptr<FILE, decltype(close)> file(
      std::fopen((TemporaryFolder() / "bytes").c_str(), "w+be"), close);
  for_each_chunk(rope, [&](std::string_view chunk) {
    deadline.enforce();
    if (!file || !write_all(::fileno(file.get()), chunk)) {
      throw EnvironmentError("cannot write a temporary file: {}\n  set TMPDIR to a place with room",
                             last_system_error());
    }
  });
  const auto pages = std::make_shared<const Pages>(::fileno(file.get()), rope.size());
  return Rope(Bytes(pages, pages->view()));
}

std::string zero_bytes(int64_t size, const Deadline& deadline) {
  std::string bytes;
  bytes.reserve(size);
  while (std::ssize(bytes) < size) {
    deadline.enforce();
    bytes.append(std::min(chunk_bytes, size - bytes.size()), '\0');
  }
  return bytes;
}

}  // namespace whet
