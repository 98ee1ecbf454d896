#include "kernels.h"

#include <string>

// The kernel is compiled into a section of its own, whose bytes then serve as its image. So it may
// refer to nothing outside: no library function, no constant in memory and no table for a switch.
#define IN_IMAGE \
  __attribute__((section("whet_image"), noinline, no_sanitize("address", "undefined")))

extern "C" const char image_start[] asm("__start_whet_image");
extern "C" const char image_end[] asm("__stop_whet_image");

namespace whet::testing {
namespace {

constexpr int workspace_bytes = 100;

struct Call {
  volatile int32_t* input;
  volatile int32_t* output;
  Recipe* recipe;
  volatile char* workspace;
  const Runtime* runtime;
};

IN_IMAGE void copy(const Call& call, int first, int step) {
  const int skipped = call.recipe->quirk == Quirk::SkipsLastElement ? 1 : 0;
  for (int i = first; i < call.recipe->elements - skipped; i += step) {
    call.output[i] = call.input[i];
  }
}

IN_IMAGE void copy_half(void* data) {
  const Call& call = *static_cast<Call*>(data);
  if (call.runtime->thread_count() == 2) {
    copy(call, call.runtime->thread_number(), 2);
  }
}

IN_IMAGE void use_stack(int32_t bytes) {
  static_cast<volatile char*>(__builtin_alloca(bytes))[0] = 0;
}

IN_IMAGE bool constants_moved(const Call& call) {
  constexpr uintptr_t seen_before = 0x12345678;
  auto* memory = reinterpret_cast<volatile uintptr_t*>(call.workspace);
  const auto address = reinterpret_cast<uintptr_t>(call.recipe);
  const bool moved = memory[0] == seen_before && memory[1] != address;
  memory[0] = seen_before;
  memory[1] = address;
  return moved;
}

IN_IMAGE void touch_forbidden_memory(const Call& call, Quirk quirk) {
  const int end = call.recipe->elements;
  if (quirk == Quirk::ReadsPastInput || quirk == Quirk::ReadsBeforeInput) {
    call.workspace[0] = static_cast<char>(call.input[quirk == Quirk::ReadsPastInput ? end : -1]);
  }
  if (quirk == Quirk::WritesPastOutput) {
    call.output[end] = 0;
  }
  if (quirk == Quirk::WritesPastWorkspace) {
    call.workspace[workspace_bytes] = 0;
  }
  if (quirk == Quirk::WritesInput) {
    call.input[2] = call.input[2];
  }
  if (quirk == Quirk::WritesConstants) {
    call.recipe->elements = 0;
  }
  if (quirk == Quirk::NeedsLargeStack) {
    use_stack(200 << 10);
  }
}

IN_IMAGE int kernel(void* const* buffers, const Runtime* runtime) {
  Call call{static_cast<int32_t*>(buffers[0]), static_cast<int32_t*>(buffers[1]),
            static_cast<Recipe*>(buffers[2]), static_cast<char*>(buffers[3]), runtime};
  const Quirk quirk = call.recipe->quirk;
  const auto aligned =
      reinterpret_cast<uintptr_t>(call.recipe) | reinterpret_cast<uintptr_t>(call.workspace) |
      (quirk == Quirk::NeedsAlignedOutput ? reinterpret_cast<uintptr_t>(call.output) : 0);
  if (quirk == Quirk::Traps || aligned % 64 != 0) {
    __builtin_trap();
  }
  if (quirk == Quirk::UsesTwoThreads) {
    runtime->parallel(copy_half, &call, 2, 0);
  } else {
    copy(call, 0, 1);
  }
  for (uint32_t i = 0; i < call.recipe->idle_loops || quirk == Quirk::Hangs; ++i) {
    call.workspace[workspace_bytes - 1] = 0;
  }
  touch_forbidden_memory(call, quirk);
  if (quirk == Quirk::NeedsCleanWorkspace) {
    call.output[0] = call.output[0] + call.workspace[0];
  }
  for (int boundary = 0; quirk == Quirk::MarksThreeSteps && boundary <= 3; ++boundary) {
    runtime->mark(boundary);
  }
  const bool rejects = quirk == Quirk::RejectsIndex ||
                       (quirk == Quirk::RejectsMovedConstants && constants_moved(call));
  return static_cast<int>(rejects ? Status::IndexOutOfRange : Status::Done);
}

}  // namespace

Program program_of(const Recipe& recipe) {
  // Some processors address by pages, so the code keeps its place within its page.
  const auto start = reinterpret_cast<uintptr_t>(image_start);
  const size_t padding = start % 4096;
  return {.image = std::string(padding, '\0').append(image_start, image_end),
          .entry_offset = padding + (reinterpret_cast<uintptr_t>(&kernel) - start),
          .constants = Rope(std::string(reinterpret_cast<const char*>(&recipe), sizeof(recipe))),
          .workspace_bytes = workspace_bytes};
}

}  // namespace whet::testing
