// Calls into CUDA's driver, or into the emulator that stands in for it.
#pragma once

#include <string>

#include "cuda.h"
#include "whet/measure/results.h"

/// WHET_CUDA(cuInit)(0) calls the function of the driver that is open.
#define WHET_CUDA(function) ::whet::worker::in_driver(&::whet::cuda::function, #function)

namespace whet::worker {

/// Opens the first GPU for this process, and describes it. Refuses if there is none.
WorkerInfo open_gpu(bool emulated);

/// Makes the GPU this thread's.
void enter_gpu();
bool is_gpu_emulated();

/// Refuses, with the driver's explanation, unless `result` is success.
void require(cuda::Result result);
std::string describe(cuda::Result result);

void* driver_symbol(void* emulated, const char* name);

template <typename Function>
Function* in_driver(Function* emulated, const char* name) {
  return reinterpret_cast<Function*>(driver_symbol(reinterpret_cast<void*>(emulated), name));
}

}  // namespace whet::worker
