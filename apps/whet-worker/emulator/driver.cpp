// CUDA's driver functions, on one emulated GPU that does each thing at once. Like a real one, it
// wants a current context, and stays broken after a kernel's fault.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>

#include "../cuda.h"
#include "launch.h"

namespace whet::cuda {
namespace {

using emulator::Function;
using emulator::Violation;
using Module = std::map<std::string, Function, std::less<>>;
using Time = std::chrono::steady_clock::time_point;

constexpr Result failure = 999;
constexpr int largest_shared_bytes = 227 << 10;

struct Gpu {
  emulator::GlobalMemory memory;
  std::list<Module> modules;
  std::list<Time> events;
  std::string last_error;
  bool is_broken = false;
};

Gpu& gpu() {
  static Gpu only;
  return only;
}

thread_local int contexts_pushed = 0;

void require(bool holds, const char* otherwise) {
  if (!holds) {
    throw Violation(otherwise);
  }
}

template <typename Action>
Result in_context(const Action& action) {
  if (gpu().is_broken) {
    return failure;
  }
  try {
    require(contexts_pushed > 0, "no context is current");
    action();
    return 0;
  } catch (const std::exception& error) {
    gpu().last_error = error.what();
    return failure;
  }
}

}  // namespace

Result cuInit(unsigned /*flags*/) {
  return 0;
}

Result cuGetErrorString(Result /*error*/, const char** text) {
  *text = gpu().last_error.c_str();
  return 0;
}

Result cuDeviceGet(Device* device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? 0 : failure;
}

Result cuDeviceGetName(char* name, int length, Device /*device*/) {
  std::strncpy(name, "Emulator", length);
  return 0;
}

Result cuDeviceGetAttribute(int* value, int attribute, Device /*device*/) {
  switch (attribute) {
    case multiprocessor_count: *value = 1; return 0;
    case capability_major: *value = 9; return 0;
    case capability_minor: *value = 0; return 0;
    default: return failure;
  }
}

Result cuDevicePrimaryCtxRetain(Handle* context, Device /*device*/) {
  *context = &gpu();
  return 0;
}

Result cuDevicePrimaryCtxRelease_v2(Device /*device*/) {
  return 0;
}

Result cuCtxGetCurrent(Handle* context) {
  *context = contexts_pushed > 0 ? &gpu() : nullptr;
  return 0;
}

Result cuCtxPushCurrent_v2(Handle context) {
  if (context != &gpu()) {
    return failure;
  }
  ++contexts_pushed;
  return 0;
}

Result cuCtxPopCurrent_v2(Handle* context) {
  cuCtxGetCurrent(context);
  contexts_pushed = std::max(contexts_pushed - 1, 0);
  return *context != nullptr ? 0 : failure;
}

Result cuCtxSynchronize() {
  return in_context([] {});
}

Result cuModuleLoadData(Handle* module, const void* image) {
  return in_context([&] {
    *module = &gpu().modules.emplace_back(emulator::parse_ptx(static_cast<const char*>(image)));
  });
}

Result cuModuleUnload(Handle module) {
  return in_context(
      [&] { gpu().modules.remove_if([&](const Module& each) { return &each == module; }); });
}

Result cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context([&] {
    Module& functions = *static_cast<Module*>(module);
    require(functions.contains(name), "the module lacks a kernel");
    *function = &functions[name];
  });
}

Result cuFuncSetAttribute(Handle function, int attribute, int value) {
  return in_context([&] {
    require(attribute == most_dynamic_shared_bytes && value <= largest_shared_bytes,
            "a kernel asks for too much shared memory");
    static_cast<Function*>(function)->most_shared_bytes = value;
  });
}

Result cuLaunchKernel(Handle function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                      unsigned shared_bytes, Handle /*stream*/, void** parameters,
                      void** /*extra*/) {
  return in_context([&] {
    const Function& kernel = *static_cast<const Function*>(function);
    require(blocks_y * blocks_z * threads_y * threads_z == 1, "only one dimension is emulated");
    require(blocks_x > 0 && threads_x > 0 && threads_x <= kernel.most_threads &&
                shared_bytes <= kernel.most_shared_bytes,
            "a launch is past its kernel's limits");
    std::vector<uint64_t> arguments(kernel.parameters.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      std::memcpy(&arguments[i], parameters[i], sizeof(uint64_t));
    }
    gpu().is_broken = true;
    emulator::launch(kernel, {blocks_x, threads_x, shared_bytes}, arguments, gpu().memory);
    gpu().is_broken = false;
  });
}

Result cuMemAlloc_v2(Pointer* pointer, size_t bytes) {
  return in_context([&] {
    require(bytes > 0, "an allocation is empty");
    *pointer = gpu().memory.allocate(bytes);
  });
}

Result cuMemFree_v2(Pointer pointer) {
  return in_context([&] { gpu().memory.free(pointer); });
}

Result cuMemcpyHtoD_v2(Pointer to, const void* from, size_t bytes) {
  return in_context(
      [&] { std::copy_n(static_cast<const char*>(from), bytes, gpu().memory.at(to, bytes)); });
}

Result cuMemcpyDtoH_v2(void* to, Pointer from, size_t bytes) {
  return in_context(
      [&] { std::copy_n(gpu().memory.at(from, bytes), bytes, static_cast<char*>(to)); });
}

Result cuMemsetD8Async(Pointer to, unsigned char value, size_t bytes, Handle /*stream*/) {
  return in_context([&] { std::memset(gpu().memory.at(to, bytes), value, bytes); });
}

Result cuEventCreate(Handle* event, unsigned /*flags*/) {
  return in_context([&] { *event = &gpu().events.emplace_back(); });
}

Result cuEventRecord(Handle event, Handle /*stream*/) {
  return in_context([&] { *static_cast<Time*>(event) = Time::clock::now(); });
}

Result cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return in_context([&] {
    *milliseconds = std::chrono::duration<float, std::milli>(*static_cast<Time*>(end) -
                                                             *static_cast<Time*>(start))
                        .count();
  });
}

}  // namespace whet::cuda
