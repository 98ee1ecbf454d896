// whet-worker runs the programs that whet sends it. It needs only the C++ library.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>

#include <unistd.h>

#include "backend.h"
#include "channel.h"
#include "driver.h"
#include "machine.h"
#include "supervisor.h"
#include "timing.h"

namespace whet::worker {
namespace {

constexpr const char* usage =
    "usage: whet-worker [--emulated | --gpu | --emulate-gpu]\n"
    "\n"
    "Runs, checks and times code for whet, which starts it and talks to it through stdin and\n"
    "stdout. To use another machine, give whet an option like --runner 'ssh board whet-worker'.\n"
    "\n"
    "  --emulated     this whole machine is emulated, so its times say nothing about hardware\n"
    "  --gpu          run code on the first NVIDIA GPU that CUDA_VISIBLE_DEVICES allows\n"
    "  --emulate-gpu  interpret such code, and check its accesses and barriers\n";

/// A small stack shows a kernel that needs a large one. NVIDIA's assembler does need one.
constexpr size_t processor_stack_bytes = 128 << 10;
constexpr size_t gpu_stack_bytes = 16 << 20;

protocol::Outputs audit(const Backend& backend, LoadedJob job) {
  const Kernel& kernel = job.kernels.front();
  protocol::Outputs first = backend.run(job, kernel, Placement::Top);
  job.excerpts.clear();
  for (const Placement placement : {Placement::Bottom, Placement::Skewed}) {
    if (first.status == 0 && backend.run(job, kernel, placement).values != first.values) {
      fail(kernel.position, Fault::Cause::Wrong,
           "its outputs depend on where its buffers lie, or on what they held before");
    }
  }
  return first;
}

protocol::Reply perform(const Backend& backend, const protocol::Job& job, const Blobs& blobs) {
  using enum protocol::Job::Action;
  LoadedJob loaded = load(job, blobs);
  backend.load(loaded);
  switch (job.action) {
    case Run: return backend.run(loaded, loaded.kernels[0], Placement::Top);
    case Audit: return audit(backend, std::move(loaded));
    case Trial: return trial(backend, std::move(loaded), job);
    case Race: return race(backend, loaded, job.duration_us);
    case Profile: break;
  }
  return profile(backend, loaded, job.duration_us);
}

void serve(const Backend& backend) {
  try {
    Blobs blobs;
    while (true) {
      const Bytes frame(receive_frame());
      const auto request = protocol::parse_body<protocol::Request>(frame);
      if (const auto* store = std::get_if<protocol::Store>(&request)) {
        blobs.store(*store);
      } else if (const auto* drop = std::get_if<protocol::Drop>(&request)) {
        blobs.drop(drop->id);
      } else {
        send(perform(backend, std::get<protocol::Job>(request), blobs));
      }
    }
  } catch (const std::bad_alloc&) {
    refuse("its machine has too little memory for this model");
  } catch (const std::exception& error) {
    refuse(error.what());
  }
}

}  // namespace
}  // namespace whet::worker

int main(int argc, char** argv) {
  using namespace whet::worker;
  constexpr int bad_usage = 2;
  const std::string_view option = argc > 1 ? argv[1] : "";
  if (option == "--help" || option == "-h") {
    std::fputs(usage, stdout);
    return EXIT_SUCCESS;
  }
  const bool emulated = option == "--emulated" || option == "--emulate-gpu";
  const bool on_gpu = option == "--gpu" || option == "--emulate-gpu";
  if (argc > (emulated || on_gpu ? 2 : 1) || ::isatty(STDOUT_FILENO) != 0) {
    std::fputs(usage, stderr);
    return bad_usage;
  }
  greet();
  if (on_gpu) {
    send(open_gpu(emulated));
    const auto serve_gpu = [] {
      enter_gpu();
      serve(gpu_backend);
    };
    supervise(serve_gpu, gpu_stack_bytes);
  }
  whet::WorkerInfo info = describe_machine();
  info.emulated = info.emulated || emulated;
  send(info);
  supervise([] { serve(processor_backend); }, processor_stack_bytes);
}
