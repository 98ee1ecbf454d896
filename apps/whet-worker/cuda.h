// The part of CUDA's driver interface that the worker uses, declared here so that it builds with no
// CUDA installed. The emulator defines these functions; a real driver's are looked up at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace whet::cuda {

using Result = int;  ///< 0 is success.
using Device = int;
using Pointer = uint64_t;
using Handle = void*;  ///< A context, module, function, stream or event.

// Attributes of a device, and then of a function.
inline constexpr int multiprocessor_count = 16;
inline constexpr int capability_major = 75;
inline constexpr int capability_minor = 76;
inline constexpr int most_dynamic_shared_bytes = 8;

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {
Result cuInit(unsigned flags);
Result cuGetErrorString(Result error, const char** text);

Result cuDeviceGet(Device* device, int ordinal);
Result cuDeviceGetName(char* name, int length, Device device);
Result cuDeviceGetAttribute(int* value, int attribute, Device device);
Result cuDevicePrimaryCtxRetain(Handle* context, Device device);
Result cuDevicePrimaryCtxRelease_v2(Device device);
Result cuCtxGetCurrent(Handle* context);
Result cuCtxPushCurrent_v2(Handle context);
Result cuCtxPopCurrent_v2(Handle* context);
Result cuCtxSynchronize();

Result cuModuleLoadData(Handle* module, const void* image);
Result cuModuleUnload(Handle module);
Result cuModuleGetFunction(Handle* function, Handle module, const char* name);
Result cuFuncSetAttribute(Handle function, int attribute, int value);
Result cuLaunchKernel(Handle function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                      unsigned shared_bytes, Handle stream, void** parameters, void** extra);

Result cuMemAlloc_v2(Pointer* pointer, size_t bytes);
Result cuMemFree_v2(Pointer pointer);
Result cuMemcpyHtoD_v2(Pointer to, const void* from, size_t bytes);
Result cuMemcpyDtoH_v2(void* to, Pointer from, size_t bytes);
Result cuMemsetD8Async(Pointer to, unsigned char value, size_t bytes, Handle stream);

Result cuEventCreate(Handle* event, unsigned flags);
Result cuEventRecord(Handle event, Handle stream);
Result cuEventElapsedTime(float* milliseconds, Handle start, Handle end);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace whet::cuda
