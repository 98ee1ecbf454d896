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

Library::Library(const MemoryFile& file, const std::string& name)
    : handle_(unless_null(::dlopen(file.path().c_str(), RTLD_NOW)), ::dlclose) {
  bind(workspace_size_, handle_.get(), name + "_workspace_size");
  bind(run_, handle_.get(), name + "_run");
}

}  // namespace whet::worker
