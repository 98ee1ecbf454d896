#include "passes/plain_table.h"

#include <algorithm>
#include <bit>
#include <map>

#include "loops.h"
#include "whet/support/arithmetic.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

/// As many as the widest vector has sums.
constexpr int64_t fewest_columns = 16;

/// The terms of an index, the largest step first, if they reach every value from 0 on.
std::optional<std::vector<Index::Term>> digits_of(const Index& index) {
  std::vector<Index::Term> digits = index.terms();
  std::ranges::sort(digits, std::greater(), &Index::Term::coefficient);
  int64_t reach = 1;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    if (digit->atom.kind != Index::Atom::Kind::Variable || digit->coefficient < 1 ||
        digit->coefficient > reach) {
      return std::nullopt;
    }
    reach = digit->coefficient * digit->atom.var.extent;
  }
  return index.constant() == 0 ? std::optional(digits) : std::nullopt;
}

class Table {
 public:
  /// Adds a dimension, which the kernel indexes by `index`.
  Index add(const Index& index, int64_t extent) {
    vars_.push_back({static_cast<VarId>(vars_.size()), extent});
    access_.subscripts.push_back({index, extent});
    return vars_.back();
  }

  /// Says what value an axis has at each element. Returns false if its loops cannot be told from
  /// that.
  bool assign(const Bound& axis, Index value) {
    const std::optional<std::vector<Index::Term>> digits = digits_of(axis.index);
    for (const auto& [atom, coefficient] : digits.value_or(std::vector<Index::Term>())) {
      loops_[atom.var] = value / coefficient;
      value = value % coefficient;
    }
    return digits.has_value();
  }

  bool knows(Var loop) const { return loops_.contains(loop); }

  Expr load_of(const Expr& constant, Constants& constants) {
    const Tensor table =
        constants.tabulate(substitute(constant, [&](Var loop) { return loops_.at(loop); }), vars_);
    return load(table.dtype(), {constants.add(table), {{access_.offset(), table.size()}}});
  }

 private:
  std::vector<Var> vars_;
  Access access_;
  std::map<Var, Index> loops_;
};

/// Whether an intrinsic's zeros past the end of the reduction depend on more than its axes.
bool has_inner_padding(const Nest& nest) {
  return nest.dot() != nullptr &&
         std::ranges::any_of(nest.reduction_bounds(), [&](const Bound& bound) {
           return std::ranges::count(nest.axes, bound.index, &Bound::index) == 0;
         });
}

}  // namespace

std::optional<Expr> plain_table_of(const Expr& constant, const Nest& nest, Constants& constants) {
  const std::vector<Loop> all = constants.schedule().loops_through(nest);
  const std::vector<Loop> loops =
      loops_where(all, [&](const Loop& loop) { return uses(constant, loop.var.id); });
  const auto has_loop = [&](const Bound& axis, const auto& is_wanted) {
    return std::ranges::any_of(loops, [&](const Loop& loop) {
      return axis.index.uses(loop.var.id) && std::invoke(is_wanted, loop);
    });
  };
  std::vector<Bound> axes = nest.axes;
  std::erase_if(
      axes, [&](const Bound& axis) { return !has_loop(axis, [](const Loop&) { return true; }); });
  const auto last_with = [&](const auto& is_wanted) -> const Bound* {
    const auto found = std::find_if(axes.rbegin(), axes.rend(),
                                    [&](const Bound& axis) { return has_loop(axis, is_wanted); });
    return found == axes.rend() ? nullptr : &*found;
  };
  const Bound* grouped = last_with([](const Loop& loop) { return loop.kind == Loop::Kind::Group; });
  const Bound* columns =
      last_with([](const Loop& loop) { return loop.kind == Loop::Kind::Vector; });
  columns = columns != nullptr ? columns : last_with(&Loop::is_spatial);
  if (columns == nullptr || columns == grouped || has_inner_padding(nest)) {
    return std::nullopt;
  }
  const int64_t group = grouped != nullptr ? nest.dot()->intrinsic->group : 1;
  const int64_t width =
      std::min(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(columns->extent))),
               std::max(fewest_columns, cache_line_bytes / (size_of(constant->type) * group)));

  Table table;
  std::map<const Bound*, Index> values;
  for (const Bound& axis : axes) {
    const int64_t inner = &axis == columns ? width : (&axis == grouped ? group : 1);
    values[&axis] = table.add(axis.index / inner, ceil_div(axis.extent, inner)) * inner;
  }
  values[columns] = values[columns] + table.add(columns->index % width, width);
  if (grouped != nullptr) {
    values[grouped] = values[grouped] + table.add(grouped->index % group, group);
  }
  const bool is_known =
      std::ranges::all_of(
          values, [&](const auto& each) { return table.assign(*each.first, each.second); }) &&
      std::ranges::all_of(loops, [&](const Loop& loop) { return table.knows(loop.var); });
  return is_known ? std::optional(table.load_of(constant, constants)) : std::nullopt;
}

}  // namespace whet::lowering
