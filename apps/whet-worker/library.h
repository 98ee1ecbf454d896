#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "blobs.h"

namespace whet::worker {

/// A compiled model, loaded as its users load it: by the system's dynamic loader.
class Library {
 public:
  /// Throws if it cannot be loaded. The loader knows a
  /// library by its path, so the file must outlive this.
  Library(const MemoryFile& file, const protocol::Code& code);

  size_t workspace_bytes() const { return workspace_size_(); }
  int run(const void* const* inputs, std::span<void* const> outputs, void* workspace) const;

 private:
  std::shared_ptr<void> handle_;
  size_t (*workspace_size_)() = nullptr;
  int (*run_)(const void* const*, void* const*, void*) = nullptr;
  int (*call_)(int64_t*, void*, const void* const*, void* const*, void*) = nullptr;
  void (*reset_)(void*) = nullptr;
  LibraryCall how_;
};

}  // namespace whet::worker
