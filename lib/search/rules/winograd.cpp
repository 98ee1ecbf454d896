#include <algorithm>

#include "rules/rules.h"
#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// With fewer channels or filters, the transforms cost more than the products save.
constexpr int64_t fewest_channels = 8;
constexpr int64_t usual_channels = 16;

/// Floats get it only from a search, which checks the larger rounding errors. Integers stay exact,
/// but widen to 16 bits: a clear gain only where no instruction multiplies bytes.
bool is_clear_gain(const Sketch& sketch, const Anatomy& anatomy) {
  const auto takes_bytes = [&](const Intrinsic& intrinsic) {
    return size_of(intrinsic.left) == 1 &&
           missing_features(sketch.target(), intrinsic.features).empty();
  };
  return anatomy.reads.front().element_bytes == 1 && sketch.resources().vector_bytes >= 16 &&
         std::ranges::none_of(intrinsics(), takes_bytes);
}

/// A strip of tiles goes through all three stages while it is in cache. Each strip reads all the
/// weights, so they must be long if those are not in cache.
void compute_in_strips(Sketch& sketch) {
  const Schedule& schedule = sketch.schedule();
  const Nest& output = schedule.nest("anchor.output");
  const int64_t rows = output.loop("ty").var.extent;
  const int64_t weights = schedule[schedule.tensor("anchor.weights")].type.bytes();
  const int64_t tiles = weights <= sketch.resources().l2_bytes / 2 ? 12 : 64;
  std::vector<int64_t> divisors = from_to(1, rows);
  std::erase_if(divisors, [&](int64_t divisor) { return rows % divisor != 0; });
  const int64_t enough = std::min(rows, ceil_div(tiles, output.loop("tx").var.extent));
  const Decided strip =
      sketch.choose("anchor", "strip", divisors, *std::ranges::lower_bound(divisors, enough));
  if (strip.value < rows) {
    sketch.step("split anchor.output ty {} -> strip ty", strip.text);
    sketch.step("compute_at anchor anchor.output strip");
    sketch.step("compute_at anchor.input anchor.output strip");
  }
}

}  // namespace

bool use_winograd(Sketch& sketch) {
  const Anatomy anatomy = anatomy_of(sketch.schedule(), "anchor");
  if (!anatomy.is_product || anatomy.spatial.size() < 3 || anatomy.reducing.size() < 2) {
    return false;
  }
  // Without padding, a row of the window and the channels are one axis.
  const Loop& inner = anatomy.reducing.back();
  const bool is_joined = anatomy.reducing.size() == 2;
  const int64_t depth = inner.var.extent / (is_joined ? 3 : 1);
  const auto steps = [&](const std::string& tile) {
    const std::string split = fmt::format("split anchor {0} {1} -> {0} channel", inner.name, depth);
    return is_joined ? Names{split, "winograd anchor " + tile} : Names{"winograd anchor " + tile};
  };
  const int64_t channels = std::min(depth, anatomy.spatial.back().var.extent);
  const int64_t pixels = iterations(anatomy.spatial) / anatomy.spatial.back().var.extent;
  std::vector<int64_t> tiles{0};
  for (const int64_t tile : {2, 4}) {
    if (channels >= fewest_channels && pixels >= 3 * tile * tile &&
        sketch.allows(steps(std::to_string(tile)))) {
      tiles.push_back(tile);
    }
  }
  const bool gains = channels >= usual_channels && is_clear_gain(sketch, anatomy);
  const Decided tile = sketch.choose("anchor", "winograd", tiles, gains ? tiles.back() : 0);
  if (tile.value == 0) {
    return false;
  }
  for (const std::string& step : steps(tile.text)) {
    sketch.step("{}", step);
  }
  compute_in_strips(sketch);
  sketch.step("fuse anchor ty tx -> tile");
  sketch.step("unroll anchor.input y x");
  sketch.step("unroll anchor.output y x");
  return true;
}

}  // namespace whet::rules
