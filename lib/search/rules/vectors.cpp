#include <algorithm>
#include <map>

#include "rules/rules.h"
#include "whet/schedule/primitives.h"
#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// Whether the axis moves just one operand of a product.
bool is_one_sided(const Anatomy& anatomy, const Loop& axis) {
  return anatomy.reads[0].uses(axis) != anatomy.reads[1].uses(axis);
}

/// An instruction without lanes, or with a matrix of them, reads whole groups as they lie.
bool suits(const Intrinsic& intrinsic, const Anatomy& anatomy) {
  if (intrinsic.lanes > 1 && intrinsic.rows == 1) {
    return true;
  }
  const Loop& inner = anatomy.reducing.back();
  return anatomy.is_product && 2 * inner.var.extent > intrinsic.group &&
         std::ranges::none_of(anatomy.reads,
                              [&](const Read& read) { return read.is_strided(inner); }) &&
         (intrinsic.rows == 1 || std::ranges::all_of(anatomy.reads, [&](const Read& read) {
            return std::ranges::any_of(anatomy.spatial, [&](const Loop& axis) {
              return read.uses(axis) && is_one_sided(anatomy, axis);
            });
          }));
}

/// Chooses a size of group, and returns the fastest instruction of each width that has it.
std::vector<const Intrinsic*> choose_intrinsics(Sketch& sketch, const Anatomy& anatomy) {
  if (anatomy.reducing.empty() || anatomy.spatial.empty()) {
    return {};
  }
  std::map<int64_t, std::vector<const Intrinsic*>> by_group;
  std::vector<int64_t> groups;
  for (const Intrinsic& intrinsic : intrinsics()) {
    // Beside vectors, an instruction that fills a single scalar register is of no use.
    const bool is_outclassed =
        intrinsic.lanes * intrinsic.group * 4 < sketch.resources().vector_bytes &&
        intrinsic.lanes == 1;
    if (!is_outclassed && missing_features(sketch.target(), intrinsic.features).empty() &&
        std::ranges::count(by_group[intrinsic.group], intrinsic.lanes, &Intrinsic::lanes) == 0 &&
        primitives::matches(sketch.schedule(), sketch.schedule().nest(anatomy.stage), intrinsic) &&
        suits(intrinsic, anatomy)) {
      by_group[intrinsic.group].push_back(&intrinsic);
      groups.push_back(intrinsic.group);
    }
  }
  if (groups.empty()) {
    return {};
  }
  return by_group[sketch.choose(anatomy.stage, "group_size", groups, groups.front()).value];
}

/// Roughly, the instructions for each useful vector of work, if lanes ran along `axis`.
double cost_along(const Anatomy& anatomy, const Loop& axis, int64_t lanes) {
  const auto width = static_cast<double>(std::min(lanes, power_of_two_above(axis.var.extent)));
  const auto terms = static_cast<double>(iterations(anatomy.reducing));
  double cost = 1;
  for (const Read& read : anatomy.reads) {
    // A strided operand is packed once, for all the rows that do not use it.
    std::vector<Loop> sharing = anatomy.spatial;
    std::erase_if(sharing,
                  [&](const Loop& loop) { return read.uses(loop) || !anatomy.is_product; });
    cost += read.is_strided(axis) ? width / static_cast<double>(iterations(sharing)) : 0;
  }
  if (!axis.is_spatial()) {
    cost += (anatomy.is_product ? 1 : 0) + (12 * width / terms);
  } else if (anatomy.store.stride(axis.var.id) != 1) {
    cost += width / terms;
  }
  const auto waste =
      static_cast<double>(round_up(axis.var.extent, lanes)) / static_cast<double>(axis.var.extent);
  // Lanes that a short spatial axis leaves idle can take further rows, at the price of shuffles.
  return cost * (axis.is_spatial() && anatomy.spatial.size() > 1 ? std::min(waste, 2.0) : waste);
}

std::optional<Loop> choose_columns(Sketch& sketch, const Anatomy& anatomy, int64_t lanes,
                                   const Intrinsic* dot) {
  std::vector<Loop> axes = anatomy.spatial;
  if (!anatomy.reducing.empty() && dot == nullptr) {
    axes.push_back(anatomy.reducing.back());
  } else if (dot != nullptr && dot->rows > 1) {
    std::erase_if(axes, [&](const Loop& axis) { return !is_one_sided(anatomy, axis); });
  }
  if (axes.empty()) {
    return std::nullopt;
  }
  std::vector<double> costs(axes.size());
  std::ranges::transform(axes, costs.begin(),
                         [&](const Loop& axis) { return cost_along(anatomy, axis, lanes); });
  const auto best = std::ranges::min_element(costs.rbegin(), costs.rend());
  const int64_t preferred = costs.rend() - best - 1;
  return axes[sketch.choose(anatomy.stage, "axis", plausible(costs), preferred).value];
}

/// A vector times a large matrix waits for the weights, and after a ReLU half of them are not
/// needed. Trials have no zeros to show that gain, so this is no decision of the search.
bool can_skip_weights(const Sketch& sketch, const Anatomy& anatomy, int64_t lanes) {
  if (anatomy.spatial.size() != 1 || anatomy.reducing.size() != 1 || !anatomy.is_product) {
    return false;
  }
  const Schedule& schedule = sketch.schedule();
  const Nest& nest = schedule.nest(anatomy.stage);
  return lanes > 1 && anatomy.spatial.front().var.extent >= fewest_skipped_vectors * lanes &&
         anatomy.reads.back().bytes_touched(nest.loops) >= sketch.resources().l1_bytes / 2 &&
         !anatomy.reads.front().uses(anatomy.spatial.front()) &&
         schedule.common_factor(nest, anatomy.reducing.front());
}

/// The innermost axes first, and before them those along which a vector operand is reused.
std::vector<Loop> row_candidates(const Anatomy& anatomy, const Loop& columns) {
  std::vector<Loop> axes(anatomy.spatial.rbegin(), anatomy.spatial.rend());
  std::erase_if(axes, [&](const Loop& axis) { return axis.var == columns.var; });
  if (anatomy.is_product) {
    std::ranges::stable_partition(axes, [&](const Loop& axis) {
      return std::ranges::any_of(
          anatomy.reads, [&](const Read& read) { return read.uses(columns) && !read.uses(axis); });
    });
  }
  return axes;
}

}  // namespace

bool Plan::is_contraction() const {
  return anatomy.is_product &&
         std::ranges::any_of(anatomy.reads, [&](const Read& read) { return is_broadcast(read); });
}

void choose_vectors(Sketch& sketch, Plan& plan) {
  const Anatomy& anatomy = plan.anatomy;
  const std::vector<const Intrinsic*> dots = choose_intrinsics(sketch, anatomy);
  const int64_t widest = dots.empty()
                             ? std::max(sketch.resources().vector_bytes / anatomy.widest_bytes, 1)
                             : dots.front()->lanes;
  plan.skips_zeros = can_skip_weights(sketch, anatomy, widest);
  plan.columns = plan.skips_zeros ? anatomy.spatial.front()
                                  : choose_columns(sketch, anatomy, widest,
                                                   dots.empty() ? nullptr : dots.front());
  if (!plan.columns) {
    return;
  }
  const std::vector<Loop> others = row_candidates(anatomy, *plan.columns);
  plan.rows = others.empty() ? std::nullopt : std::optional(others[0]);
  plan.layers =
      others.size() < 2 || anatomy.reducing.empty() ? std::nullopt : std::optional(others[1]);

  if (!dots.empty() && dots.front()->rows > 1) {
    plan.intrinsic = dots.front();
    plan.lanes = plan.intrinsic->lanes;
    plan.column_lanes = plan.lanes / plan.intrinsic->rows;
    return;
  }

  const int64_t extent = plan.columns->var.extent;
  const int64_t needed = std::min(widest, power_of_two_above(extent));
  const int64_t folds = plan.rows && plan.columns->is_spatial()
                            ? std::min<int64_t>(power_of_two_above(plan.rows->var.extent), 16)
                            : 1;
  const int64_t fillable = std::min(widest, needed * folds);
  std::vector<int64_t> widths{
      fillable, extent % widest == 0 ? fillable : std::max<int64_t>(fillable / 2, 1), needed};
  if (!dots.empty()) {
    widths.resize(dots.size());
    std::ranges::transform(dots, widths.begin(), &Intrinsic::lanes);
    std::erase_if(widths, [&](int64_t width) {
      return width < widest && (extent % widest == 0 || width < widest / 2);
    });
  }
  // Folding rows into lanes makes a shuffle of each broadcast, which float products cannot afford.
  const bool folds_well = !plan.is_contraction() || !dots.empty() || 4 * needed <= fillable;
  plan.lanes = sketch.choose(plan.stage(), "lanes", widths, folds_well ? fillable : needed).value;
  if (!dots.empty()) {
    plan.intrinsic = *std::ranges::find(dots, plan.lanes, &Intrinsic::lanes);
  }

  const int64_t fewest = std::max<int64_t>(plan.lanes / folds, 1);
  const int64_t snug = std::clamp(needed, fewest, plan.lanes);
  const int64_t dividing = std::clamp(extent & -extent, std::max(fewest, snug / 4), snug);
  plan.column_lanes = sketch.choose(plan.stage(), "column_lanes", {dividing, snug}, snug).value;
}

}  // namespace whet::rules
