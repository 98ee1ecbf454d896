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
void look_up(Function& function, void* handle, const std::string& name) {
  function = reinterpret_cast<Function>(unless_null(::dlsym(handle, name.c_str())));
}

}  // namespace

Library::Library(const MemoryFile& file, const protocol::Code& code)
    : handle_(unless_null(::dlopen(file.path().c_str(), RTLD_NOW)), ::dlclose),
      how_(code.library_call) {
  look_up(workspace_size_, handle_.get(), code.library_name + "_workspace_size");
  if (how_.entry.empty()) {
    look_up(run_, handle_.get(), code.library_name + "_run");
  } else {
    look_up(call_, handle_.get(), how_.entry);
  }
  if (how_.resets) {
    look_up(reset_, handle_.get(), code.library_name + "_reset");
  }
}

int Library::run(const void* const* inputs, std::span<void* const> outputs, void* workspace) const {
  if (run_ != nullptr) {
    return run_(inputs, outputs.data(), workspace);
  }
  auto last = outputs.rbegin();
  void* state = how_.has_state ? *last++ : nullptr;
  void* sizes = how_.has_sizes ? *last : nullptr;
  if (reset_ != nullptr) {
    reset_(state);
  }
  return call_(static_cast<int64_t*>(sizes), state, inputs, outputs.data(), workspace);
}

}  // namespace whet::worker
