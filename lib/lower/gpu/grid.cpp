#include "gpu/grid.h"

#include <algorithm>
#include <numeric>

#include "loops.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/target/gpu.h"

namespace whet::lowering {
namespace {

/// What a thread needs beside its accumulators, at the least.
constexpr int64_t other_registers = 24;

void check_registers(const Schedule& schedule, const Nest& nest) {
  if (!nest.reduction) {
    return;
  }
  const std::vector<Loop> tile =
      loops_where(std::span(nest.loops).subspan(schedule.levels(nest).registers),
                  [](const Loop& loop) { return loop.role != Loop::Role::Reduction; });
  const int64_t accumulators = iterations(tile) / nest.threads_per_iteration();
  const int64_t needed =
      accumulators * ceil_div(size_of(nest.reduction->initial->type), gpu_register_bytes);
  const int64_t available = gpu::registers_per_thread(nest.threads()) - other_registers;
  if (needed > available) {
    throw UserError(
        "the accumulators of '{}' need {} registers, but each of {} threads has {} to spare",
        nest.name, needed, nest.threads(), available);
  }
}

/// How many neighbouring threads the nest's shared reduction spans.
int64_t sharers_of(const Nest& nest) {
  return nest.shared_reduction()->var.extent * nest.threads_per_iteration();
}

}  // namespace

Grid::Grid(Frame& frame, Placements& placements, Memory& memory, const Schedule& schedule)
    : frame_(frame),
      builder_(frame.builder()),
      placements_(placements),
      memory_(memory),
      schedule_(schedule) {}

void Grid::launch(const Nest& nest, const Body& body) {
  check_registers(schedule_, nest);
  const std::vector<Loop> block_loops = nest.loops_of(Loop::Kind::Block);
  const int64_t blocks = element_count(extents_of(vars_of(block_loops)));
  const int64_t threads = nest.threads();
  builder_.launch(
      {blocks, threads, schedule_.shared_bytes(nest)}, [&](ir::Value block, ir::Value thread) {
        const Var own_block = frame_.new_counter(blocks, block);
        thread_ = frame_.new_counter(threads, thread);
        bind(block_loops, own_block);
        bind(nest.loops_of(Loop::Kind::Thread), Index(thread_) / nest.threads_per_iteration());
        placements_.set_thread(
            frame_.new_counter(blocks * threads, (Index(own_block) * threads) + thread_));
        body();
        placements_.set_thread(std::nullopt);
        placements_.release_shared();
      });
}

void Grid::cooperate(const Nest& cache, const Body& body) {
  const Lanes takes_part = frame_.restricted(Lanes::scalar(), {thread_, cache.threads()});
  builder_.when(frame_.mask_of(takes_part), [&] {
    bind(cache.loops_of(Loop::Kind::Thread), frame_.new_counter(cache.threads(), thread_));
    body();
  });
}

void Grid::bind(const std::vector<Loop>& loops, const Index& iteration) {
  const Indices coordinates = unflatten(iteration, extents_of(vars_of(loops)));
  for (size_t i = 0; i < loops.size(); ++i) {
    frame_.bind(loops[i].var, frame_.new_counter(loops[i].var.extent, coordinates[i]));
  }
}

Index Grid::place_in_warp() const {
  return Index(thread_) % gpu::warp_size;
}

ir::Value Grid::combine(const Nest& nest, ir::Value value) {
  value = combine_in_warp(nest, value);
  const std::optional<TensorType> area = exchange_area(nest);
  return area ? combine_warps(nest, *area, value) : value;
}

/// Threads swap their values, lane by lane, with partners that are twice as far away each time.
ir::Value Grid::combine_in_warp(const Nest& nest, ir::Value value) {
  const int64_t sharers = std::min<int64_t>(sharers_of(nest), gpu::warp_size);
  std::vector<int> lanes(builder_.type_of(value).lanes);
  std::iota(lanes.begin(), lanes.end(), 0);
  for (int distance = nest.threads_per_iteration(); distance < sharers; distance *= 2) {
    std::vector<ir::Value> theirs;
    for (const int lane : lanes) {
      theirs.push_back(builder_.exchange(builder_.shuffle({value}, {lane}), distance));
    }
    value =
        builder_.compute(op_of(nest.reduction->reducer), {value, builder_.shuffle(theirs, lanes)});
  }
  return value;
}

/// Each thread writes its value to a row in shared memory. Then it reads the rows of the threads
/// that have its place in each of the warps that share its reduction.
ir::Value Grid::combine_warps(const Nest& nest, const TensorType& area, ir::Value value) {
  const TensorId tensor = exchange_tensor_of(nest);
  const int64_t sharers = sharers_of(nest);
  const Var lane = frame_.new_lane(area.shape[1]);
  const auto row_of = [&](const Index& thread) { return (thread * lane.extent) + lane; };
  const auto value_of = [&](const Index& thread) {
    return memory_.load(tensor, row_of(thread), Lanes({lane}), Inside::Surely);
  };
  placements_.allocate_shared(tensor, area);
  builder_.barrier();  // The rows are free.
  memory_.store(tensor, row_of(thread_), Lanes({lane}), value);
  builder_.barrier();  // They are full.
  const Index first = (Index(thread_) / sharers * sharers) + place_in_warp();
  ir::Value total = value_of(first);
  for (int64_t distance = gpu::warp_size; distance < sharers; distance += gpu::warp_size) {
    total = builder_.compute(op_of(nest.reduction->reducer), {total, value_of(first + distance)});
  }
  return total;
}

}  // namespace whet::lowering
