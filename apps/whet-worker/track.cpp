#include "track.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "whet/support/arithmetic.h"

namespace whet::worker {
namespace {

/// Long enough that reading the clock, and its grain, come to half a percent at most.
double shortest_sample_us() {
  static const double us = [] {
    double grain = INFINITY;
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Stopwatch stopwatch;
      double elapsed = 0;
      while (elapsed == 0) {
        elapsed = stopwatch.elapsed_us();
      }
      grain = std::min(grain, elapsed);
    }
    return std::clamp(200 * grain, 10.0, 10'000.0);
  }();
  return us;
}

/// Memory that is kept from job to job, since fresh pages cost more than a small trial. Some is
/// left unused at both ends, since a masked load that reaches an unmapped page is slow.
char* arena_of(uint64_t bytes) {
  constexpr uint64_t margin = 4096;
  bytes += 2 * margin;
  constexpr uint64_t worth_keeping = 64 << 20;
  static std::optional<Pages> arena;
  if (!arena || arena->size() < bytes || arena->size() > std::max(2 * bytes, worth_keeping)) {
    arena.emplace(bytes);
  }
  return arena->data() + margin;
}

uint64_t padded(uint64_t bytes) {
  return round_up(bytes, cache_line);
}

/// Room for one copy of the constants, and for others that add up to `cold_bytes`.
uint64_t shelf_bytes_of(const Kernel& kernel, uint64_t cold_bytes) {
  const uint64_t copy_bytes = padded(kernel.constants.size());
  return copy_bytes == 0 ? 0 : copy_bytes + round_up(cold_bytes, copy_bytes);
}

/// Memory for copies of constants, which several kernels may use in turn.
struct Shelf {
  char* start = nullptr;
  const char* original = nullptr;  ///< The constants that it now has copies of.
};

/// A kernel with its buffers. Each run takes the next of the copies of its constants.
struct Lane {
  const Kernel* kernel = nullptr;
  std::vector<void*> buffers;
  std::shared_ptr<Shelf> shelf;
  size_t shelf_bytes = 0;
  size_t next_offset = 0;

  void stock_shelf() {
    const std::string_view constants = kernel->constants;
    if (std::exchange(shelf->original, constants.data()) == constants.data()) {
      return;
    }
    // Copies are used in the order in which they are made, so each is the coldest in its turn.
    for (size_t offset = 0; offset < shelf_bytes; offset += padded(constants.size())) {
      std::ranges::copy(constants, shelf->start + offset);
    }
    next_offset = 0;
  }

  double operator()(int64_t runs) {
    stock_shelf();
    void*& constants = buffers[buffers.size() - 2];
    const size_t stride = padded(kernel->constants.size());
    int status = 0;
    const Stopwatch stopwatch;
    for (int64_t run = 0; run < runs; ++run) {
      constants = shelf->start + next_offset;
      next_offset = next_offset + stride < shelf_bytes ? next_offset + stride : 0;
      status |= (*kernel)(buffers.data());
    }
    const double us = stopwatch.elapsed_us();
    kernel->require_done(status);
    return us;
  }
};

}  // namespace

std::vector<Contestant> line_up(const LoadedJob& job, uint64_t copy_budget) {
  const uint64_t cold_bytes =
      std::min(job.cold_bytes, std::min(copy_budget, physical_memory() / 8) / job.kernels.size());
  uint64_t workspace_bytes = 0;
  uint64_t shelf_bytes = 0;
  for (const Kernel& kernel : job.kernels) {
    workspace_bytes = std::max(workspace_bytes, kernel.workspace_bytes);
    shelf_bytes = std::max(shelf_bytes, shelf_bytes_of(kernel, cold_bytes));
  }
  // How well data of about a cache's size fits in it depends on which physical pages it has, by as
  // much as 15% of a kernel's time. So up to that size, all kernels take turns on the same pages.
  constexpr uint64_t beyond_private_caches = 4 << 20;
  const size_t shelves = shelf_bytes <= beyond_private_caches ? 1 : job.kernels.size();

  uint64_t total_bytes = padded(workspace_bytes) + (shelves * shelf_bytes);
  for (const auto* operands : {&job.inputs, &job.outputs}) {
    for (const Operand& operand : *operands) {
      total_bytes += padded(operand.bytes);
    }
  }
  char* next = arena_of(total_bytes);
  const auto allocate = [&](uint64_t bytes, std::string_view content = {}) {
    std::ranges::copy(content, next);
    return std::exchange(next, next + padded(bytes));
  };
  std::vector<void*> buffers;
  for (const Operand& input : job.inputs) {
    buffers.push_back(allocate(input.bytes, input.values));
  }
  for (const Operand& output : job.outputs) {
    buffers.push_back(allocate(output.bytes, output.start));
  }
  buffers.insert(buffers.end(), {nullptr, allocate(workspace_bytes)});

  std::vector<Contestant> contestants;
  std::shared_ptr<Shelf> shelf;
  for (const Kernel& kernel : job.kernels) {
    if (contestants.size() < shelves) {
      shelf = std::make_shared<Shelf>(Shelf{allocate(shelf_bytes)});
    }
    Lane lane{&kernel, buffers, shelf, static_cast<size_t>(shelf_bytes_of(kernel, cold_bytes))};
    lane.stock_shelf();
    contestants.emplace_back(kernel, shortest_sample_us(), std::move(lane));
  }
  return contestants;
}

}  // namespace whet::worker
