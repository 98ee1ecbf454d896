// Programs on a GPU. A fault spoils the whole context, so it ends the worker as a crash does.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory>

#include "backend.h"
#include "channel.h"
#include "compare.h"
#include "driver.h"
#include "supervisor.h"

namespace whet::worker {
namespace {

/// Events are good to a microsecond, and the first launch of a row waits for the host.
constexpr double shortest_sample_us = 200;
/// A GPU faults only far outside a buffer, so each lies between bands that show stray writes. The
/// emulator knows every buffer to the byte, and needs none.
constexpr size_t band_bytes = 4096;

void blame(const Kernel& kernel, cuda::Result result) {
  if (result != 0) {
    fail(kernel.position, Fault::Cause::Crash, describe(result));
  }
}

/// A program's kernels, as the driver has assembled them.
class Module {
 public:
  explicit Module(const Kernel& kernel) {
    blame(kernel, WHET_CUDA(cuModuleLoadData)(&handle_, std::string(kernel.code->image).c_str()));
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() { WHET_CUDA(cuModuleUnload)(handle_); }

  cuda::Handle function(const Kernel& kernel, const Launch& launch) const {
    cuda::Handle found = nullptr;
    blame(kernel, WHET_CUDA(cuModuleGetFunction)(&found, handle_, launch.kernel.c_str()));
    blame(kernel, WHET_CUDA(cuFuncSetAttribute)(found, cuda::most_dynamic_shared_bytes,
                                                static_cast<int>(launch.shared_bytes)));
    return found;
  }

 private:
  cuda::Handle handle_ = nullptr;
};

/// By their PTX. They last from job to job, since assembling a yardstick takes longer than a trial.
auto& modules() {
  static std::map<std::string, Module, std::less<>> loaded;
  return loaded;
}

void load_modules(LoadedJob& job) {
  std::erase_if(modules(), [&](const auto& entry) {
    return std::ranges::none_of(
        job.kernels, [&](const Kernel& kernel) { return kernel.code->image == entry.first; });
  });
  const auto buffers = std::ssize(job.inputs) + std::ssize(job.outputs) + 2;
  for (const Kernel& kernel : job.kernels) {
    const auto is_valid = [&](const Launch& launch) {
      return launch.step < kernel.code->launches.size() &&
             std::ranges::all_of(
                 launch.arguments,
                 [&](const Place& place) { return place.buffer >= 0 && place.buffer < buffers; });
    };
    if (kernel.workspace_bytes < status_bytes ||
        !std::ranges::all_of(kernel.code->launches, is_valid)) {
      throw protocol::Malformed("a program is not one for a GPU");
    }
    modules().try_emplace(std::string(kernel.code->image), kernel);
  }
}

class Buffer {
 public:
  /// It holds `content` if that is not empty, and otherwise poison.
  Buffer(const Kernel& kernel, size_t bytes, char poison, std::string_view content = {})
      : bytes_(bytes), band_(is_gpu_emulated() ? 0 : band_bytes), poison_(poison) {
    const size_t total = std::max<size_t>(bytes + (2 * band_), 1);
    blame(kernel, WHET_CUDA(cuMemAlloc_v2)(&start_, total));
    require(WHET_CUDA(cuMemsetD8Async)(start_, poison, total, nullptr));
    require(WHET_CUDA(cuMemcpyHtoD_v2)(address(), content.data(), content.size()));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { WHET_CUDA(cuMemFree_v2)(start_); }

  cuda::Pointer address() const { return start_ + band_; }
  std::string content() const { return read(address(), bytes_); }
  bool are_bands_whole() const {
    return (read(start_, band_) + read(address() + bytes_, band_)).find_first_not_of(poison_) ==
           std::string::npos;
  }

  static std::string read(cuda::Pointer from, size_t count) {
    std::string bytes(count, '\0');
    require(WHET_CUDA(cuMemcpyDtoH_v2)(bytes.data(), from, count));
    return bytes;
  }

 private:
  cuda::Pointer start_ = 0;
  size_t bytes_;
  size_t band_;
  char poison_;
};

cuda::Handle event(size_t number) {
  static std::vector<cuda::Handle> events;
  while (events.size() <= number) {
    require(WHET_CUDA(cuEventCreate)(&events.emplace_back(), 0));
  }
  return events[number];
}

double us_between(size_t first, size_t last) {
  float milliseconds = 0;
  require(WHET_CUDA(cuEventElapsedTime)(&milliseconds, event(first), event(last)));
  return 1e3 * milliseconds;
}

/// A program with its buffers, in the order that an EntryPoint takes.
class Instance {
 public:
  Instance(const LoadedJob& job, const Kernel& kernel, char poison) : kernel_(kernel) {
    for (const Operand& input : job.inputs) {
      buffers_.emplace_back(kernel, input.bytes, poison, input.values);
    }
    for (const Operand& output : job.outputs) {
      buffers_.emplace_back(kernel, output.bytes, poison);
    }
    buffers_.emplace_back(kernel, kernel.constants.size(), poison, kernel.constants);
    buffers_.emplace_back(kernel, kernel.workspace_bytes, poison);
    require(WHET_CUDA(cuMemsetD8Async)(buffers_.back().address(), 0, sizeof(int32_t), nullptr));
    for (const Launch& launch : kernel.code->launches) {
      functions_.push_back(modules().find(kernel.code->image)->second.function(kernel, launch));
    }
  }

  const std::deque<Buffer>& buffers() const { return buffers_; }

  /// Returns the microseconds of all the runs.
  double time(int64_t runs) const {
    const auto launches = static_cast<int64_t>(functions_.size());
    record(0);
    for (int64_t i = 0; i < runs * launches; ++i) {
      launch(i % launches);
    }
    record(1);
    blame(kernel_, WHET_CUDA(cuCtxSynchronize)());
    return us_between(0, 1);
  }

  std::vector<double> time_steps() const {
    record(0);
    for (size_t i = 0; i < functions_.size(); ++i) {
      launch(i);
      record(i + 1);
    }
    blame(kernel_, WHET_CUDA(cuCtxSynchronize)());
    std::vector<double> steps;
    for (size_t i = 0; const Launch& each : kernel_.code->launches) {
      steps.resize(std::max<size_t>(steps.size(), each.step + 1));
      steps[each.step] += us_between(i, i + 1);
      ++i;
    }
    return steps;
  }

  int status() const {
    int32_t status = 0;
    std::memcpy(&status, Buffer::read(buffers_.back().address(), sizeof(status)).data(),
                sizeof(status));
    return status;
  }

 private:
  void record(size_t number) const {
    blame(kernel_, WHET_CUDA(cuEventRecord)(event(number), nullptr));
  }

  void launch(size_t number) const {
    const Launch& launch = kernel_.code->launches[number];
    std::vector<cuda::Pointer> arguments;
    std::vector<void*> parameters;
    arguments.reserve(launch.arguments.size());
    parameters.reserve(launch.arguments.size());
    for (const auto& [buffer, offset] : launch.arguments) {
      parameters.push_back(&arguments.emplace_back(buffers_[buffer].address() + offset));
    }
    blame(kernel_,
          WHET_CUDA(cuLaunchKernel)(functions_[number], launch.blocks, 1, 1, launch.threads, 1, 1,
                                    launch.shared_bytes, nullptr, parameters.data(), nullptr));
  }

  const Kernel& kernel_;
  std::deque<Buffer> buffers_;
  std::vector<cuda::Handle> functions_;
};

/// The driver places the buffers, so only the poison varies.
protocol::Outputs run(const LoadedJob& job, const Kernel& kernel, Placement placement) {
  const Instance instance(job, kernel, poison_of(placement));
  {
    const Watch watch(kernel.position, kernel.hang_us);
    instance.time(1);
  }
  const std::deque<Buffer>& buffers = instance.buffers();
  if (!std::ranges::all_of(buffers, &Buffer::are_bands_whole)) {
    fail(kernel.position, Fault::Cause::Wrong, "it wrote outside its buffers");
  }
  protocol::Outputs outputs{instance.status()};
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    if (buffers[i].content() != job.inputs[i].values) {
      fail(kernel.position, Fault::Cause::Wrong, "it overwrote input " + std::to_string(i));
    }
  }
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    outputs.values.emplace_back(buffers[job.inputs.size() + i].content());
  }
  outputs.workspace_bytes = kernel.workspace_bytes;
  if (!job.excerpts.empty()) {  // The workspace has to be copied from the device.
    outputs.excerpts = job.excerpts_of(Bytes(buffers.back().content()));
  }
  return outputs;
}

void check(const LoadedJob& job, const Kernel& kernel) {
  for (const Placement placement : {Placement::Top, Placement::Bottom}) {
    const protocol::Outputs outputs = run(job, kernel, placement);
    kernel.require_done(outputs.status);
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      require_expected(job, kernel, i, outputs.values[i].view());
    }
  }
}

/// Constants stay in the GPU's cache from run to run, as far as they fit.
std::vector<Contestant> line_up(const LoadedJob& job, uint64_t /*copy_budget*/) {
  std::vector<Contestant> contestants;
  for (const Kernel& kernel : job.kernels) {
    const auto instance = std::make_shared<Instance>(job, kernel, 0);
    contestants.emplace_back(kernel, kernel.code->launches.empty() ? 0 : shortest_sample_us,
                             [instance](int64_t runs) { return instance->time(runs); });
  }
  return contestants;
}

std::vector<double> steps(const LoadedJob& job) {
  const Kernel& kernel = job.kernels.front();
  const Instance instance(job, kernel, 0);
  const Watch watch(kernel.position, 2 * kernel.hang_us);
  instance.time(1);
  return instance.time_steps();
}

}  // namespace

const Backend gpu_backend{load_modules, run, check, line_up, steps};

}  // namespace whet::worker
