#include "lanes.h"

#include <algorithm>
#include <limits>

namespace whet::lowering {
namespace {

Index in_lane(const Index& index, const Lanes& lanes, int lane) {
  return index.substitute([&](Var var) -> std::optional<Index> {
    return std::ranges::count(lanes.vars, var) > 0 ? std::optional(lanes.coordinate(lane, var))
                                                   : std::nullopt;
  });
}

Index without_constant(const Index& index) {
  return index - index.constant();
}

/// For an index in which each of the lanes' variables has a stride.
Spread spread_by_strides(const Index& index, const Lanes& lanes) {
  Spread result{without_constant(in_lane(index, lanes, 0)), {index.constant()}, lanes.active};
  // From the innermost variable outward, each repeats the deltas so far, a stride further on.
  for (auto var = lanes.vars.rbegin(); var != lanes.vars.rend(); ++var) {
    const int64_t stride = *index.stride(var->id);
    const size_t inner = result.deltas.size();
    for (size_t lane = inner; lane < inner * var->extent; ++lane) {
      result.deltas.push_back(result.deltas[lane - inner] + stride);
    }
  }
  return result;
}

}  // namespace

Lanes::Lanes(std::vector<Var> variables) : vars(std::move(variables)) {
  size_t product = 1;
  for (const Var var : vars) {
    product *= var.extent;
  }
  active.assign(product, true);
}

bool Lanes::is_empty() const {
  return std::ranges::count(active, true) == 0;
}

int64_t Lanes::coordinate(int lane, Var var) const {
  int64_t rest = lane;
  for (auto inner = vars.rbegin(); *inner != var; ++inner) {
    rest /= inner->extent;
  }
  return rest % var.extent;
}

Interval Spread::delta_range() const {
  Interval range{std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()};
  for (size_t lane = 0; lane < deltas.size(); ++lane) {
    if (active[lane]) {
      range = {std::min(range.min, deltas[lane]), std::max(range.max, deltas[lane])};
    }
  }
  return range;
}

Interval Spread::bounds() const {
  const Interval lanes = delta_range();
  return {base.bounds().min + lanes.min, base.bounds().max + lanes.max};
}

std::optional<int64_t> Spread::contiguous_start() const {
  std::optional<int64_t> start;
  for (int64_t lane = 0; lane < std::ssize(deltas); ++lane) {
    if (active[lane]) {
      if (start && *start + lane != deltas[lane]) {
        return std::nullopt;
      }
      start = deltas[lane] - lane;
    }
  }
  return start;
}

std::optional<Spread> spread(const Index& index, const Lanes& lanes) {
  const auto has_stride = [&](Var var) { return index.stride(var.id).has_value(); };
  if (std::ranges::all_of(lanes.vars, has_stride)) {
    return spread_by_strides(index, lanes);
  }
  std::optional<Index> base;
  std::vector<int64_t> deltas(lanes.count());
  for (int lane = 0; lane < lanes.count(); ++lane) {
    if (lanes.active[lane]) {
      const Index own = in_lane(index, lanes, lane);
      if (base && *base != without_constant(own)) {
        return std::nullopt;
      }
      base = without_constant(own);
      deltas[lane] = own.constant();
    }
  }
  return Spread{base.value_or(0), deltas, lanes.active};
}

std::vector<int> zip_picks(int lanes, int block, int run, bool is_upper) {
  std::vector<int> picks;
  for (int start = 0; start < lanes; start += block) {
    const int half = start + (is_upper ? block / 2 : 0);
    for (int first = half; first < half + (block / 2); first += run) {
      for (const int source : {0, lanes}) {
        for (int lane = first; lane < first + run; ++lane) {
          picks.push_back(source + lane);
        }
      }
    }
  }
  return picks;
}

}  // namespace whet::lowering
