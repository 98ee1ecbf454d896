// The functions of a library for a GPU, as its header documents them.
#include "cuda_driver.h"
#include "status.h"

int pthread_mutex_lock(void* mutex);
int pthread_mutex_unlock(void* mutex);

// The model, which gpu/library.cpp defines.

/// An input or an output, and where its copy lies in the arena.
struct Port {
  size_t offset;
  size_t bytes;
};

struct Kernel {
  const char* name;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  Handle function;  ///< Set when the model is loaded.
};

/// A kernel's argument. The buffers are the inputs, the outputs, the weights and the workspace.
struct Place {
  size_t buffer;
  size_t offset;
};

struct Launch {
  unsigned kernel;
  unsigned first_place;
  unsigned place_count;
};

extern const char* const ptx;
extern const void* const weights;
extern const size_t weight_bytes;
extern const size_t arena_bytes;  ///< The workspace, and then the copies of the ports.
extern const size_t argument_alignment;
extern const bool can_fail;  ///< Whether kernels may set the status that starts the workspace.

extern const unsigned input_count;
extern const unsigned output_count;
extern const struct Port ports[];
extern const unsigned kernel_count;
extern struct Kernel kernels[];
extern const unsigned launch_count;
extern const struct Launch launches[];
extern const struct Place places[];

/// Room for a pthread_mutex_t of any C library, all of which start as zeros. It guards what
/// follows.
static uint64_t mutex[8];

/// What the model holds of the GPU. Each is 0 until its resource exists. So a call that fails
/// halfway can be repeated, and release() frees just what there is.
static struct Holdings {
  Handle context;
  bool is_primary;  ///< The context is the device's primary one, which has been retained.
  Device device;
  Handle module;
  DevicePointer weights;
  DevicePointer arena;
  bool is_loaded;
} held;

/// Returns from the calling function if the driver fails.
#define TRY(call)                 \
  do {                            \
    if ((call) != CUDA_SUCCESS) { \
      return StatusGpuFailure;    \
    }                             \
  } while (false)

/// Takes the caller's context, or else the primary one of the first GPU.
static int choose_context(void) {
  if (!find_driver() || cuInit(/*flags=*/0) != CUDA_SUCCESS) {
    return StatusNoGpu;
  }
  Handle context = NULL;
  TRY(cuCtxGetCurrent(&context));
  if (context == NULL) {
    if (cuDeviceGet(&held.device, /*ordinal=*/0) != CUDA_SUCCESS) {
      return StatusNoGpu;
    }
    TRY(cuDevicePrimaryCtxRetain(&context, held.device));
    held.is_primary = true;
  }
  held.context = context;
  return StatusDone;
}

static int enter_context(void) {
  const int status = held.context == NULL ? choose_context() : StatusDone;
  if (status != StatusDone) {
    return status;
  }
  TRY(cuCtxPushCurrent_v2(held.context));
  return StatusDone;
}

static void leave_context(void) {
  Handle left = NULL;
  cuCtxPopCurrent_v2(&left);
}

static Result allocate_once(DevicePointer* memory, size_t bytes) {
  if (*memory != 0) {
    return CUDA_SUCCESS;
  }
  DevicePointer allocated = 0;
  const Result result = cuMemAlloc_v2(&allocated, bytes);
  if (result == CUDA_SUCCESS) {
    *memory = allocated;
  }
  return result;
}

/// Puts the kernels and the weights on the GPU.
static int load(void) {
  if (held.module == NULL) {
    Handle module = NULL;
    TRY(cuModuleLoadData(&module, ptx));
    held.module = module;
  }
  for (struct Kernel* kernel = kernels; kernel < kernels + kernel_count; ++kernel) {
    TRY(cuModuleGetFunction(&kernel->function, held.module, kernel->name));
    TRY(cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           (int)kernel->shared_bytes));
  }
  TRY(allocate_once(&held.weights, weight_bytes));
  TRY(cuMemcpyHtoD_v2(held.weights, weights, weight_bytes));
  TRY(cuCtxSynchronize());  // The caller's stream would not wait for that copy.
  held.is_loaded = true;
  return StatusDone;
}

static DevicePointer address_of(const struct Place* place, const DevicePointer* on_gpu,
                                DevicePointer workspace) {
  const unsigned port_count = input_count + output_count;
  if (place->buffer < port_count) {
    return on_gpu[place->buffer] + place->offset;
  }
  return (place->buffer == port_count ? held.weights : workspace) + place->offset;
}

static Result start(const struct Launch* launch, const DevicePointer* on_gpu,
                    DevicePointer workspace, Handle stream) {
  DevicePointer arguments[launch->place_count];
  void* parameters[launch->place_count];
  for (unsigned i = 0; i < launch->place_count; ++i) {
    arguments[i] = address_of(&places[launch->first_place + i], on_gpu, workspace);
    parameters[i] = &arguments[i];
  }
  // Grids and blocks have one dimension.
  const struct Kernel* kernel = &kernels[launch->kernel];
  return cuLaunchKernel(kernel->function, kernel->blocks, 1, 1, kernel->threads, 1, 1,
                        kernel->shared_bytes, stream, parameters, /*extra=*/NULL);
}

/// Puts the model in a stream. `on_gpu` says where each port is.
static int enqueue(const DevicePointer* on_gpu, DevicePointer workspace, Handle stream) {
  const int status = held.is_loaded ? StatusDone : load();
  if (status != StatusDone) {
    return status;
  }
  if (can_fail) {
    TRY(cuMemsetD8Async(workspace, StatusDone, sizeof(int32_t), stream));
  }
  for (unsigned i = 0; i < launch_count; ++i) {
    TRY(start(&launches[i], on_gpu, workspace, stream));
  }
  return StatusDone;
}

static int enqueue_if_aligned(const void* const* inputs, void* const* outputs, void* workspace,
                              Handle stream) {
  DevicePointer on_gpu[input_count + output_count];
  bool is_aligned = (uintptr_t)workspace % argument_alignment == 0;
  for (unsigned i = 0; i < input_count + output_count; ++i) {
    const uintptr_t address = (uintptr_t)(i < input_count ? inputs[i] : outputs[i - input_count]);
    is_aligned = is_aligned && address % argument_alignment == 0;
    on_gpu[i] = address;
  }
  return is_aligned ? enqueue(on_gpu, (uintptr_t)workspace, stream) : StatusMisaligned;
}

static int run_in_arena(const void* const* inputs, void* const* outputs) {
  TRY(allocate_once(&held.arena, arena_bytes));
  DevicePointer on_gpu[input_count + output_count];
  for (unsigned i = 0; i < input_count + output_count; ++i) {
    on_gpu[i] = held.arena + ports[i].offset;
  }
  for (unsigned i = 0; i < input_count; ++i) {
    TRY(cuMemcpyHtoD_v2(on_gpu[i], inputs[i], ports[i].bytes));
  }
  int32_t status = enqueue(on_gpu, held.arena, /*stream=*/NULL);
  if (status != StatusDone) {
    return status;
  }
  TRY(cuCtxSynchronize());
  for (unsigned i = 0; i < output_count; ++i) {
    TRY(cuMemcpyDtoH_v2(outputs[i], on_gpu[input_count + i], ports[input_count + i].bytes));
  }
  if (can_fail) {
    TRY(cuMemcpyDtoH_v2(&status, held.arena, sizeof status));
  }
  return status;
}

static void free_holdings(void) {
  cuCtxSynchronize();
  if (held.arena != 0) {
    cuMemFree_v2(held.arena);
  }
  if (held.weights != 0) {
    cuMemFree_v2(held.weights);
  }
  if (held.module != NULL) {
    cuModuleUnload(held.module);
  }
}

int run(const void* const* inputs, void* const* outputs, [[maybe_unused]] void* workspace) {
  pthread_mutex_lock(mutex);
  int status = enter_context();
  if (status == StatusDone) {
    status = run_in_arena(inputs, outputs);
    leave_context();
  }
  pthread_mutex_unlock(mutex);
  return status;
}

int run_on_device(const void* const* inputs, void* const* outputs, void* workspace, Handle stream) {
  pthread_mutex_lock(mutex);
  int status = enter_context();
  if (status == StatusDone) {
    status = enqueue_if_aligned(inputs, outputs, workspace, stream);
    leave_context();
  }
  pthread_mutex_unlock(mutex);
  return status;
}

void release(void) {
  pthread_mutex_lock(mutex);
  if (held.context != NULL && enter_context() == StatusDone) {
    free_holdings();
    leave_context();
  }
  if (held.is_primary) {
    cuDevicePrimaryCtxRelease_v2(held.device);
  }
  held = (struct Holdings){};
  pthread_mutex_unlock(mutex);
}
