#include "walker.h"

#include <algorithm>
#include <bit>

#include "whet/workload/rewrite.h"

namespace whet {

Walker::Walker(Frame& frame, Memory& memory, const Nest& nest)
    : frame_(frame), builder_(frame.builder()), memory_(memory), nest_(nest) {
  const auto note = [&](const Bound& bound) {
    if (std::ranges::count(padding_, bound) == 0) {
      padding_.push_back(bound);
    }
  };
  for (const Expr& read : nest.loads()) {
    for (const Subscript& subscript : read->access.subscripts) {
      // A cache has no bounds of its own, and may reach past the end of its source.
      if (read->access.fill || nest.is_cache) {
        note({subscript.index, subscript.extent});
      }
    }
  }
  for (const Expr& node : post_order(nest.result)) {
    if (node->op == Op::Less && node->operands[0]->op == Op::Position &&
        node->operands[1]->op == Op::Literal) {
      note({node->operands[0]->position, node->operands[1]->literal});
    }
  }
}

std::vector<Segment> Walker::segments(const Loop& loop) const {
  const auto resolved = [&](std::vector<Bound> bounds, Loop::Peeling needed) {
    bounds.resize(loop.peeling >= needed ? bounds.size() : 0);
    for (Bound& bound : bounds) {
      bound.index = frame_.resolve(bound.index);
    }
    return bounds;
  };
  return segments_of(loop.var, resolved(nest_.bounds, Loop::Peeling::Tails),
                     resolved(padding_, Loop::Peeling::TailsAndPadding));
}

void Walker::bind(const Loop& loop, const Segment& segment, ir::Value counter, const Body& body) {
  frame_.bind(loop.var, Index(frame_.new_counter(segment.length(), counter)) + segment.begin);
  body();
  frame_.bind(loop.var, std::nullopt);
}

ir::Value Walker::wanted_in(const Loop& loop, const Segment& segment, const Filter& filter) {
  const Var lane =
      frame_.new_lane(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(segment.length()))));
  const Lanes lanes = frame_.restricted(Lanes({lane}), {lane, segment.length()});
  frame_.bind(loop.var, Index(lane) + segment.begin);
  const ir::Value wanted = builder_.compute(
      Op::Select, {frame_.mask_of(lanes), filter(lanes), builder_.scalar(DType::Bool, 0)});
  frame_.bind(loop.var, std::nullopt);
  return builder_.broadcast(wanted, lanes.count());
}

void Walker::iterate(const Loop& loop, std::span<ir::Value> carried, const Body& body,
                     const Filter& filter) {
  if (loop.is_lanes() || loop.is_bound()) {
    body();
    return;
  }
  if (loop.kind == Loop::Kind::Unrolled) {
    for (int64_t iteration = 0; iteration < loop.var.extent; ++iteration) {
      bind(loop, {iteration, iteration + 1}, frame_.number(0), body);
    }
    return;
  }
  for (const Segment& segment : segments(loop)) {
    const ir::Value zero = frame_.number(0);
    const ir::Value length = frame_.number(segment.length());
    if (const auto coordinate = coordinates_.find(loop.var.id); coordinate != coordinates_.end()) {
      const ir::Value counter =
          builder_.compute(Op::Sub, {coordinate->second, frame_.number(segment.begin)});
      const ir::Value reached =
          builder_.compute(Op::And, {builder_.compute(Op::LessEqual, {zero, counter}),
                                     builder_.compute(Op::Less, {counter, length})});
      builder_.when(segment.length() == loop.var.extent ? builder_.scalar(DType::Bool, 1) : reached,
                    [&] { bind(loop, segment, counter, body); });
    } else if (segment.length() == 1) {
      bind(loop, segment, zero, body);
    } else {
      builder_.loop(
          zero, length, carried, [&](ir::Value counter) { bind(loop, segment, counter, body); },
          filter ? std::optional(wanted_in(loop, segment, filter)) : std::nullopt);
    }
  }
}

void Walker::iterate(std::span<const Loop> loops, const Body& body) {
  if (loops.empty()) {
    body();
  } else {
    iterate(loops.front(), {}, [&] { iterate(loops.subspan(1), body); });
  }
}

void Walker::fork(int threads, const Body& body) {
  std::vector<Var> vars;
  for (const Loop& loop : nest_.loops) {
    if (loop.kind == Loop::Kind::Parallel) {
      vars.push_back(loop.var);
    }
  }
  const Shape extents = extents_of(vars);
  const int64_t total = element_count(extents);
  threads = static_cast<int>(std::min<int64_t>(threads, total));
  if (threads == 1) {
    body();
    return;
  }
  builder_.parallel(
      threads, builder_.type_of(frame_.number(0)).element,
      [&](ir::Value thread, ir::Value team_size) {
        const auto share_before = [&](ir::Value member) {
          return builder_.compute(
              Op::Div, {builder_.compute(Op::Mul, {member, frame_.number(total)}), team_size});
        };
        const ir::Value begin = share_before(thread);
        const ir::Value end = share_before(builder_.compute(Op::Add, {thread, frame_.number(1)}));
        memory_.set_thread(frame_.new_counter(threads, thread));
        // No share is empty: the team is never larger than was asked for.
        builder_.loop(begin, end, {}, [&](ir::Value counter) {
          const Indices coordinates = unflatten(frame_.new_counter(total, counter), extents);
          for (size_t i = 0; i < vars.size(); ++i) {
            coordinates_[vars[i].id] = frame_.value_of(coordinates[i], Lanes({}));
          }
          body();
        });
        memory_.set_thread(std::nullopt);
      });
}

}  // namespace whet
