#include "library.h"

#include <stdexcept>

#include <dlfcn.h>

namespace whet::worker {
namespace {

template <typename Pointer>
Pointer unless_null(Pointer found) {
  if (found == nullptr) {
    throw std::runtime_error(std::string("it cannot load the library: ") + ::dlerror());
  }
  return found;
}

template <typename Function>
void bind(Function& function, void* handle, const std::string& name) {
  function = reinterpret_cast<Function>(unless_null(::dlsym(handle, name.c_str())));
}

}  // namespace

Library::Library(const MemoryFile& file, const protocol::Code& code)
    : handle_(unless_null(::dlopen(file.path().c_str(), RTLD_NOW)), ::dlclose),
      sizes_(code.library_sizes) {
  bind(workspace_size_, handle_.get(), code.library_name + "_workspace_size");
  if (code.library_entry.empty()) {
    bind(run_, handle_.get(), code.library_name + "_run");
  } else {
    bind(call_, handle_.get(), code.library_entry);
  }
}

int Library::run(const void* const* inputs, void* const* outputs, void* workspace) const {
  return run_ != nullptr ? run_(inputs, outputs, workspace)
                         : call_(sizes_.data(), /*state=*/nullptr, inputs, outputs, workspace);
}

}  // namespace whet::worker
