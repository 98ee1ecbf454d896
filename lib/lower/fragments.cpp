#include "fragments.h"

#include <algorithm>

#include "point.h"
#include "whet/target/gpu.h"
#include "whet/workload/rewrite.h"

namespace whet {

Fragments::Fragments(Frame& frame, Memory& memory, const Schedule& schedule, const Nest& nest,
                     const Index& lane)
    : frame_(frame),
      memory_(memory),
      schedule_(schedule),
      dot_(*nest.dot()),
      row_(nest.loops.end()[-3].var),
      column_(nest.loops.end()[-2].var),
      depth_(nest.loops.back().var),
      word_(4 / size_of(dot_.intrinsic->left)),
      lane_(lane),
      quad_(frame.new_counter(8, lane / 4)),
      in_quad_(frame.new_counter(4, lane % 4)),
      row_half_(frame.new_lane(2)),
      column_pair_(frame.new_lane(2)),
      depth_half_(frame.new_lane(2)),
      in_word_(frame.new_lane(word_)) {
  bind_results();
}

std::vector<Loop> Fragments::result_loops() const {
  return {{.var = row_half_, .kind = Loop::Kind::Vector},
          {.var = column_pair_, .kind = Loop::Kind::Vector}};
}

void Fragments::bind_results() {
  frame_.bind(row_, (Index(row_half_) * 8) + quad_);
  frame_.bind(column_, (Index(in_quad_) * 2) + column_pair_);
  frame_.bind(depth_, std::nullopt);
}

ir::Value Fragments::operand(size_t which, std::span<const Bound> bounds) {
  const Expr& value = dot_.operands[which];
  const std::vector<Expr> reads = loads_in(value);
  const std::optional<ir::Value> whole =
      reads.size() == 1 ? load_whole(which, reads[0]) : std::nullopt;

  frame_.bind(row_, (Index(row_half_) * 8) + quad_);
  frame_.bind(column_, quad_);
  frame_.bind(depth_, (((Index(depth_half_) * 4) + in_quad_) * word_) + in_word_);
  const Lanes all(which == 0 ? std::vector{depth_half_, row_half_, in_word_}
                             : std::vector{depth_half_, in_word_});
  Point point(frame_, memory_, frame_.restricted(all, bounds));
  if (whole) {
    point.assume(reads[0], *whole);
  }
  const ir::Value fragment = frame_.builder().broadcast(point.value_of(value), all.count());
  bind_results();
  return fragment;
}

std::optional<ir::Value> Fragments::load_whole(size_t which, const Expr& read) {
  const Access& access = read->access;
  const auto fills_it = [&](const Nest& nest) {
    return nest.is_shared && nest.store.tensor == access.tensor;
  };
  if (read->type != dot_.operands[which]->type || std::ranges::none_of(schedule_.nests, fills_it)) {
    return std::nullopt;
  }
  // Each eight threads name the rows of what becomes one register.
  const Var side = which == 0 ? row_ : column_;
  const Lanes row({frame_.new_lane(depth_.extent / 2)});
  frame_.bind(side, frame_.new_counter(side.extent, lane_ % side.extent));
  frame_.bind(depth_,
              (Index(frame_.new_counter(2, lane_ / side.extent % 2)) * row.count()) + row.vars[0]);
  if (!frame_.resolve(access.offset()).bounds().within(element_count(access.shape()))) {
    return std::nullopt;
  }
  const std::optional<ir::Address> address =
      memory_.locate_run(access.tensor, access.offset(), row);
  if (!address || address->alignment < gpu::widest_access) {
    return std::nullopt;
  }
  const auto lanes = static_cast<int>(side.extent * depth_.extent / gpu::warp_size);
  return frame_.builder().load_fragment({read->type, lanes}, *address);
}

}  // namespace whet
