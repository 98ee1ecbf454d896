#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "blobs.h"

namespace whet::worker {

/// A compiled model, loaded as its users load it: by the system's dynamic loader.
class Library {
 public:
  /// `name` is what its functions start with. Throws if it cannot be loaded. The loader knows a
  /// library by its path, so the file must outlive this.
  Library(const MemoryFile& file, const std::string& name);

  size_t workspace_bytes() const { return workspace_size_(); }
  int run(const void* const* inputs, void* const* outputs, void* workspace) const {
    return run_(inputs, outputs, workspace);
  }

 private:
  std::shared_ptr<void> handle_;
  size_t (*workspace_size_)() = nullptr;
  int (*run_)(const void* const*, void* const*, void*) = nullptr;
};

}  // namespace whet::worker
