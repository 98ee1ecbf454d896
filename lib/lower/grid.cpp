#include "grid.h"

#include <algorithm>
#include <numeric>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/target/gpu.h"

namespace whet {
namespace {

/// What a thread needs beside its accumulators, at the least.
constexpr int64_t other_registers = 24;

Shape extents_of(const std::vector<Loop>& loops) {
  Shape extents(loops.size());
  std::ranges::transform(loops, extents.begin(), [](const Loop& loop) { return loop.var.extent; });
  return extents;
}

void check_registers(const Schedule& schedule, const Nest& nest) {
  if (!nest.reduction) {
    return;
  }
  std::vector<Loop> tile(nest.loops.begin() + static_cast<int64_t>(schedule.levels(nest).registers),
                         nest.loops.end());
  std::erase_if(tile, [](const Loop& loop) { return loop.role == Loop::Role::Reduction; });
  const int64_t needed = iterations(tile) / nest.threads_per_iteration() *
                         ceil_div(size_of(nest.reduction->initial->type), 4);
  const int64_t available = gpu::registers_per_thread(nest.threads()) - other_registers;
  if (needed > available) {
    throw UserError(
        "the accumulators of '{}' need {} registers, but each of {} threads has {} to spare",
        nest.name, needed, nest.threads(), available);
  }
}

}  // namespace

void Grid::launch(const Nest& nest, const Body& body) {
  check_registers(schedule_, nest);
  const std::vector<Loop> block_loops = nest.loops_of(Loop::Kind::Block);
  const int64_t blocks = element_count(extents_of(block_loops));
  const int64_t threads = nest.threads();
  builder_.launch(
      {blocks, threads, schedule_.shared_bytes(nest)}, [&](ir::Value block, ir::Value thread) {
        const Var own_block = frame_.new_counter(blocks, block);
        thread_ = frame_.new_counter(threads, thread);
        bind(block_loops, own_block);
        bind(nest.loops_of(Loop::Kind::Thread), Index(thread_) / nest.threads_per_iteration());
        memory_.set_thread(
            frame_.new_counter(blocks * threads, (Index(own_block) * threads) + thread_));
        body();
        memory_.set_thread(std::nullopt);
        memory_.forget_shared();
      });
}

void Grid::cooperate(const Nest& cache, const Body& body) {
  const Lanes takes_part = frame_.restricted(Lanes({}), {thread_, cache.threads()});
  builder_.when(frame_.mask_of(takes_part), [&] {
    bind(cache.loops_of(Loop::Kind::Thread), frame_.new_counter(cache.threads(), thread_));
    body();
  });
}

void Grid::bind(const std::vector<Loop>& loops, const Index& iteration) {
  const Indices coordinates = unflatten(iteration, extents_of(loops));
  for (size_t i = 0; i < loops.size(); ++i) {
    frame_.bind(loops[i].var, frame_.new_counter(loops[i].var.extent, coordinates[i]));
  }
}

Index Grid::lane() const {
  return Index(thread_) % gpu::warp_size;
}

ir::Value Grid::combine(const Nest& nest, ir::Value value) {
  const int unit = nest.threads_per_iteration();
  const int64_t span =
      std::min<int64_t>(nest.shared_reduction()->var.extent * unit, gpu::warp_size);
  std::vector<int> picks(builder_.type_of(value).lanes);
  std::iota(picks.begin(), picks.end(), 0);
  for (int distance = unit; distance < span; distance *= 2) {
    std::vector<ir::Value> theirs(picks.size());
    std::ranges::transform(picks, theirs.begin(), [&](int lane) {
      return builder_.exchange(builder_.shuffle({value}, {lane}), distance);
    });
    value =
        builder_.compute(op_of(nest.reduction->reducer), {value, builder_.shuffle(theirs, picks)});
  }
  const std::optional<TensorType> area = exchange_area(nest);
  return area ? combine_warps(nest, *area, value) : value;
}

/// Each thread reads the values of those in its place in the warps that share its reduction.
ir::Value Grid::combine_warps(const Nest& nest, const TensorType& area, ir::Value value) {
  const auto tensor = static_cast<TensorId>(std::numeric_limits<int32_t>::min() +
                                            static_cast<int>(nest.store.tensor));
  const int64_t sharers = nest.shared_reduction()->var.extent * nest.threads_per_iteration();
  const Lanes lanes({frame_.new_lane(area.shape[1])});
  const auto row_of = [&](const Index& thread) { return (thread * area.shape[1]) + lanes.vars[0]; };
  memory_.allocate_shared(tensor, area);
  builder_.barrier();
  memory_.store(tensor, row_of(thread_), lanes, value);
  builder_.barrier();
  const Index first = (Index(thread_) / sharers * sharers) + lane();
  value = memory_.load(tensor, row_of(first), lanes, true);
  for (int64_t other = gpu::warp_size; other < sharers; other += gpu::warp_size) {
    value = builder_.compute(op_of(nest.reduction->reducer),
                             {value, memory_.load(tensor, row_of(first + other), lanes, true)});
  }
  return value;
}

}  // namespace whet
