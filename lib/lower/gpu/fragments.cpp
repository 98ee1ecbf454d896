// A matrix is dealt in pieces of eight lines, one for each quad. A line is a row of the left
// operand or of the results, or a column of the right operand. Each thread of the quad holds a
// quarter of the line: one register of an operand, or two results. So the results are two pieces
// (the halves of their rows), the right operand is two (the halves of its depth), and the left one
// is four.
#include "gpu/fragments.h"

#include <algorithm>

#include "whet/target/gpu.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

constexpr int quad_size = 4;
constexpr int quads = gpu::warp_size / quad_size;
constexpr int halves = 2;
constexpr int results_per_line = 2;  ///< Of one thread.

}  // namespace

std::optional<Fragments> Fragments::of(const Context& context, const Nest& nest) {
  if (nest.threads_per_iteration() == 1) {
    return std::nullopt;
  }
  return Fragments(context, nest);
}

Fragments::Fragments(const Context& context, const Nest& nest)
    : context_(context),
      frame_(context.frame),
      dot_(*nest.dot()),
      row_(nest.loops.end()[-3].var),
      column_(nest.loops.end()[-2].var),
      depth_(nest.loops.end()[-1].var),
      thread_(context.grid.place_in_warp()),
      quad_(frame_.new_counter(quads, thread_ / quad_size)),
      in_quad_(frame_.new_counter(quad_size, thread_ % quad_size)),
      row_half_(frame_.new_lane(halves)),
      in_column_pair_(frame_.new_lane(results_per_line)),
      depth_half_(frame_.new_lane(halves)),
      in_register_(frame_.new_lane(gpu_register_bytes / size_of(dot_.intrinsic->left))) {
  bind_for_results();
}

std::vector<Loop> Fragments::result_loops() const {
  return {{.var = row_half_, .kind = Loop::Kind::Vector},
          {.var = in_column_pair_, .kind = Loop::Kind::Vector}};
}

void Fragments::bind_for_results() {
  frame_.bind(row_, (Index(row_half_) * quads) + quad_);
  frame_.bind(column_, (Index(in_quad_) * results_per_line) + in_column_pair_);
  frame_.unbind(depth_);
}

void Fragments::bind_for_operands() {
  const Index which_register = (Index(depth_half_) * quad_size) + in_quad_;
  frame_.bind(row_, (Index(row_half_) * quads) + quad_);
  frame_.bind(column_, quad_);
  frame_.bind(depth_, (which_register * in_register_.extent) + in_register_);
}

ir::Value Fragments::operand(size_t which, std::span<const Bound> bounds) {
  const Expr& value = dot_.operands[which];
  const std::vector<Expr> reads = loads_in(value);
  const std::optional<ir::Value> whole =
      reads.size() == 1 ? load_whole(which, reads[0]) : std::nullopt;

  bind_for_operands();
  const Lanes all(which == 0 ? std::vector{depth_half_, row_half_, in_register_}
                             : std::vector{depth_half_, in_register_});
  Point point = context_.point(frame_.restricted(all, bounds));
  if (whole) {
    point.assume(reads[0], *whole);
  }
  const ir::Value fragment = context_.builder.broadcast(point.value_of(value), all.count());
  bind_for_results();
  return fragment;
}

std::optional<ir::Value> Fragments::load_whole(size_t which, const Expr& read) {
  const Access& access = read->access;
  const bool is_in_shared_memory = std::ranges::any_of(
      context_.schedule.nests,
      [&](const Nest& nest) { return nest.is_shared && nest.store.tensor == access.tensor; });
  if (!is_in_shared_memory || read->type != dot_.operands[which]->type) {
    return std::nullopt;
  }
  // Each thread gives the address of one line: first those of the first half of the depth, then
  // those of the second.
  const Var lines = which == 0 ? row_ : column_;
  const Lanes line({frame_.new_lane(depth_.extent / halves)});
  frame_.bind(lines, frame_.new_counter(lines.extent, thread_ % lines.extent));
  const Var half = frame_.new_counter(halves, thread_ / lines.extent % halves);
  frame_.bind(depth_, (Index(half) * line.count()) + line.vars[0]);
  if (!frame_.resolve(access.offset()).bounds().within(element_count(access.shape()))) {
    return std::nullopt;
  }
  const std::optional<ir::Address> address =
      context_.memory.locate_run(access.tensor, access.offset(), line);
  if (!address || address->alignment < gpu::widest_access) {
    return std::nullopt;
  }
  const auto lanes = static_cast<int>(lines.extent * depth_.extent / gpu::warp_size);
  return context_.builder.load_fragment({read->type, lanes}, *address);
}

}  // namespace whet::lowering
