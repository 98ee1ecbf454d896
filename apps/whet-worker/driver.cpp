#include "driver.h"

#include <array>
#include <map>

#include <dlfcn.h>

#include "channel.h"
#include "pages.h"

namespace whet::worker {
namespace {

void* library = nullptr;  ///< Null for the emulator.
cuda::Handle context = nullptr;

[[noreturn]] void refuse_for_want_of_gpu(const std::string& cause) {
  refuse("there is no GPU to run on: " + cause +
         "\n  use one elsewhere with --runner 'ssh HOST whet-worker --gpu', or check kernels "
         "without one with --runner emulate");
}

}  // namespace

WorkerInfo open_gpu(bool emulated) {
  library = emulated ? nullptr : ::dlopen("libcuda.so.1", RTLD_NOW);
  if (!emulated && library == nullptr) {
    refuse_for_want_of_gpu("NVIDIA's driver, libcuda.so.1, is not installed");
  }
  cuda::Device device = 0;
  if (const cuda::Result started = WHET_CUDA(cuInit)(0); started != 0) {
    refuse_for_want_of_gpu("the driver says: " + describe(started));
  }
  require(WHET_CUDA(cuDeviceGet)(&device, 0));
  require(WHET_CUDA(cuDevicePrimaryCtxRetain)(&context, device));

  const auto attribute = [&](int which) {
    int value = 0;
    require(WHET_CUDA(cuDeviceGetAttribute)(&value, which, device));
    return value;
  };
  std::array<char, 256> name{};
  require(WHET_CUDA(cuDeviceGetName)(name.data(), name.size() - 1, device));
  const int capability =
      (10 * attribute(cuda::capability_major)) + attribute(cuda::capability_minor);
  return {.protocol = protocol::version,
          .architecture = "nvptx64",
          .features = {"sm_" + std::to_string(capability)},
          .cpu_brand = name.data(),
          .cores = attribute(cuda::multiprocessor_count),
          .memory_bytes = physical_memory(),
          .emulated = emulated};
}

void enter_gpu() {
  require(WHET_CUDA(cuCtxPushCurrent_v2)(context));
}

bool is_gpu_emulated() {
  return library == nullptr;
}

void require(cuda::Result result) {
  if (result != 0) {
    refuse("the GPU's driver says: " + describe(result));
  }
}

std::string describe(cuda::Result result) {
  const char* text = nullptr;
  WHET_CUDA(cuGetErrorString)(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

void* driver_symbol(void* emulated, const char* name) {
  if (is_gpu_emulated()) {
    return emulated;
  }
  static std::map<void*, void*> found;
  void*& symbol = found[emulated];
  symbol = symbol != nullptr ? symbol : ::dlsym(library, name);
  if (symbol == nullptr) {
    refuse(std::string("NVIDIA's driver lacks ") + name + "\n  install a newer one");
  }
  return symbol;
}

}  // namespace whet::worker
