// The part of CUDA's driver that a library uses. It is loaded at run time, so that a program also
// starts on a machine that has none.
#pragma once

#include <stddef.h>
#include <stdint.h>

void* dlopen(const char* name, int flags);
void* dlsym(void* library, const char* name);

typedef int Result;
typedef int Device;
typedef uint64_t DevicePointer;
typedef void* Handle;  ///< A context, module, function or stream.

enum { RTLD_NOW = 2, CUDA_SUCCESS = 0, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };

static Result (*cuInit)(unsigned flags);
static Result (*cuDeviceGet)(Device* device, int ordinal);
static Result (*cuDevicePrimaryCtxRetain)(Handle* context, Device device);
static Result (*cuDevicePrimaryCtxRelease_v2)(Device device);
static Result (*cuCtxGetCurrent)(Handle* context);
static Result (*cuCtxPushCurrent_v2)(Handle context);
static Result (*cuCtxPopCurrent_v2)(Handle* context);
static Result (*cuCtxSynchronize)(void);

static Result (*cuModuleLoadData)(Handle* module, const void* image);
static Result (*cuModuleUnload)(Handle module);
static Result (*cuModuleGetFunction)(Handle* function, Handle module, const char* name);
static Result (*cuFuncSetAttribute)(Handle function, int attribute, int value);
static Result (*cuLaunchKernel)(Handle function, unsigned blocks_x, unsigned blocks_y,
                                unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                unsigned threads_z, unsigned shared_bytes, Handle stream,
                                void** parameters, void** extra);

static Result (*cuMemAlloc_v2)(DevicePointer* pointer, size_t bytes);
static Result (*cuMemFree_v2)(DevicePointer pointer);
static Result (*cuMemcpyHtoD_v2)(DevicePointer to, const void* from, size_t bytes);
static Result (*cuMemcpyDtoH_v2)(void* to, DevicePointer from, size_t bytes);
static Result (*cuMemsetD8Async)(DevicePointer to, unsigned char value, size_t bytes,
                                 Handle stream);

/// Sets all of the above. Returns false if there is no driver, or it lacks any.
static bool find_driver(void) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(function) ((function = dlsym(driver, #function)) != NULL)
  return driver != NULL && FIND(cuInit) && FIND(cuDeviceGet) && FIND(cuDevicePrimaryCtxRetain) &&
         FIND(cuDevicePrimaryCtxRelease_v2) && FIND(cuCtxGetCurrent) && FIND(cuCtxPushCurrent_v2) &&
         FIND(cuCtxPopCurrent_v2) && FIND(cuCtxSynchronize) && FIND(cuModuleLoadData) &&
         FIND(cuModuleUnload) && FIND(cuModuleGetFunction) && FIND(cuFuncSetAttribute) &&
         FIND(cuLaunchKernel) && FIND(cuMemAlloc_v2) && FIND(cuMemFree_v2) &&
         FIND(cuMemcpyHtoD_v2) && FIND(cuMemcpyDtoH_v2) && FIND(cuMemsetD8Async);
#undef FIND
}
