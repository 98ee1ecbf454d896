#include "interleaving.h"

#include "whet/support/arithmetic.h"

namespace whet::lowering {
namespace {

constexpr int group = 4;
constexpr int block = group * group;

/// In each block, runs of bytes from both vectors in turn, out of the lower or the upper half.
ir::Value zip(ir::Value left, ir::Value right, int run, bool is_upper, ir::Builder& builder) {
  const int lanes = builder.type_of(left).lanes;
  return builder.shuffle({left, right}, zip_picks(lanes, block, run, is_upper));
}

}  // namespace

std::optional<Interleaving> as_interleaving(const Spread& bytes) {
  const auto lanes = static_cast<int>(bytes.deltas.size());
  if (lanes % block != 0) {
    return std::nullopt;
  }
  const Spread nothing{bytes.base, std::vector<int64_t>(lanes), std::vector<bool>(lanes)};
  std::vector sources(group, nothing);
  std::optional<int64_t> quarter;
  for (int lane = 0; lane < lanes; ++lane) {
    if (!bytes.active[lane]) {
      continue;
    }
    const int first = lane / block * block;
    const int64_t of_first_group = bytes.deltas[lane] - ((lane - first) / group);
    const int64_t phase = floor_mod(of_first_group, block);
    Spread& source = sources[lane % group];
    if (phase != group * quarter.value_or(phase / group) ||
        (source.active[first] && source.deltas[first] != of_first_group - phase)) {
      return std::nullopt;
    }
    quarter = phase / group;
    for (int i = 0; i < block; ++i) {
      source.deltas[first + i] = of_first_group - phase + i;
      source.active[first + i] = true;
    }
  }
  if (!quarter) {
    return std::nullopt;
  }
  return Interleaving{std::move(sources), static_cast<int>(*quarter)};
}

ir::Value interleave(std::span<const ir::Value> sources, int quarter, ir::Builder& builder) {
  const bool is_upper = quarter >= 2;
  const ir::Value front = zip(sources[0], sources[1], 1, is_upper, builder);
  const ir::Value back = zip(sources[2], sources[3], 1, is_upper, builder);
  return zip(front, back, 2, quarter % 2 == 1, builder);
}

}  // namespace whet::lowering
