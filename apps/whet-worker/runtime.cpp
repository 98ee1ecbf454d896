#include "runtime.h"

#include <string>

#include <dlfcn.h>

#include "channel.h"

namespace whet::worker {
namespace {

/// OpenMP's functions once it is loaded, and a single thread's answers until then.
Runtime openmp{.thread_number = [] { return 0; }, .thread_count = [] { return 1; }};

template <typename Function>
void bind(Function& function, const char* name) {
  static void* const library = ::dlopen("libgomp.so.1", RTLD_NOW);
  function = reinterpret_cast<Function>(library != nullptr ? ::dlsym(library, name) : nullptr);
  if (function == nullptr) {
    refuse(
        "threads need libgomp.so.1 on its machine\n  install libgomp1 there, or use --threads 1");
  }
}

void parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  if (openmp.parallel == nullptr) {
    bind(openmp.parallel, "GOMP_parallel");
    bind(openmp.thread_number, "omp_get_thread_num");
    bind(openmp.thread_count, "omp_get_num_threads");
  }
  openmp.parallel(body, data, threads, flags);
}

void mark(int boundary) {
  static Stopwatch step;
  const double us = step.elapsed_us();
  std::vector<double>& steps = marked_steps();
  if (boundary <= 0) {
    steps.clear();
  } else {
    steps.resize(boundary);
    steps.back() = us;
  }
  step = Stopwatch();
}

}  // namespace

const Runtime runtime{.parallel = parallel,
                      .thread_number = [] { return openmp.thread_number(); },
                      .thread_count = [] { return openmp.thread_count(); },
                      .mark = mark};

std::vector<double>& marked_steps() {
  static std::vector<double> steps;
  return steps;
}

}  // namespace whet::worker
