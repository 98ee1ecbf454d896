#include "whet/workload/sized.h"

#include <algorithm>
#include <utility>

#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// The least or the greatest value that an index takes over the axes of a stage.
Index extreme_of(const Index& index, const Stage& stage, bool is_greatest) {
  return index.substitute([&](Var axis) -> Index {
    const std::optional<int64_t> stride = index.stride(axis.id);
    if (!stride) {
      return axis;
    }
    return (*stride > 0) == is_greatest ? stage.size_of(axis.id).index() - 1 : 0;
  });
}

/// The access with two axes replaced by `both`, which counts through them. Nothing unless each has
/// a subscript, one after the other, and they leave no gap.
std::optional<Access> joined_in(Access access, Var outer, Var inner, Var both, const Stage& stage) {
  const auto is_involved = [&](const Subscript& subscript) {
    return subscript.index.uses(outer.id) || subscript.index.uses(inner.id);
  };
  std::vector<Subscript>& subscripts = access.subscripts;
  const auto first = std::ranges::find_if(subscripts, is_involved);
  if (first == subscripts.end()) {
    return access;
  }
  const auto second = first + 1;
  if (second == subscripts.end() || std::any_of(second + 1, subscripts.end(), is_involved) ||
      first->index != outer || first->offset || second->offset || second->index.uses(outer.id) ||
      !is_inside(*first, stage) || !is_inside(*second, stage)) {
    return std::nullopt;
  }
  if (second->length() != stage.size_of(inner.id) * second->index.stride(inner.id).value_or(0)) {
    return std::nullopt;
  }
  *first =
      Subscript::of(second->index.substitute(inner.id, both), first->length() * second->length());
  subscripts.erase(second);
  return access;
}

std::optional<Stage> joined_at(const Stage& stage, Var outer, Var inner) {
  const Size size = stage.size_of(outer.id) * stage.size_of(inner.id);
  const Var both{inner.id, size.most()};
  bool is_possible = true;
  const Expr body = rewrite(stage.body, [&](const Expr& node) {
    is_possible = is_possible && !node->position.uses(outer.id) && !node->position.uses(inner.id);
    if (node->op != Op::Load) {
      return node;
    }
    const std::optional<Access> access = joined_in(node->access, outer, inner, both, stage);
    is_possible = is_possible && access;
    return access ? load(node->type, *access) : node;
  });
  if (!is_possible) {
    return std::nullopt;
  }
  Sizes sizes = stage.sizes;
  sizes[static_cast<size_t>(outer.id)] = 1;
  sizes[static_cast<size_t>(inner.id)] = size;
  return canonical_form(stage_of(sizes, stage.shape.size(), stage.reducer, body));
}

}  // namespace

Indices sized_indices_of(const Stage& stage) {
  Indices indices = indices_in(stage.body);
  for (const Size& size : stage.sizes) {
    indices.push_back(size.index());
  }
  for (const Expr& read : loads_in(stage.body)) {
    for (const Size& size : read->access.sizes()) {
      indices.push_back(size.index());
    }
  }
  std::erase_if(indices, [](const Index& index) { return !index.has_sizes(); });
  return indices;
}

Stage with_lone_terms_guarded(const Stage& stage) {
  const size_t rank = stage.shape.size();
  Sizes sizes = stage.sizes;
  Size present = 1;
  for (size_t axis = rank; axis < sizes.size(); ++axis) {
    if (sizes[axis].most() == 1) {
      present = present * std::exchange(sizes[axis], 1);
    }
  }
  if (present == 1) {
    return stage;
  }
  const Expr is_present = less(0, value_of(DType::I32, present));
  const Expr term = rewrite(stage.body, [&](const Expr& node) {
    if (node->op == Op::Require) {
      return make(Op::Require, {node->operands[0] | logical_not(is_present), node->operands[1]});
    }
    if (node->op != Op::Load || node->access.fill || node->access.is_gather()) {
      return node;
    }
    return load(node->type, {node->access.tensor, node->access.subscripts, literal(node->type, 0)});
  });
  return stage_of(sizes, rank, stage.reducer,
                  select(is_present, term, identity_of(stage.reducer, term->type)));
}

Stage with_sizes(const Stage& stage, const std::function<Index(const Index&)>& mapping) {
  Sizes sizes;
  for (const Var axis : stage.axes()) {
    sizes.emplace_back(mapping(stage.size_of(axis.id).index()));
  }
  const size_t rank = stage.shape.size();
  if (std::count(sizes.begin() + static_cast<int64_t>(rank), sizes.end(), 0) > 0) {
    sizes.resize(rank);
    return stage_of(sizes, rank, Reducer::Sum, identity_of(stage.reducer, stage.body->type));
  }
  const Shape extents = sizes.most();
  const auto new_axis = [&](Var axis) {
    return Var{axis.id, extents[static_cast<size_t>(axis.id)]};
  };
  const Expr body = map_indices(
      stage.body, [&](const Index& index) { return mapping(index).substitute(new_axis); });
  return with_lone_terms_guarded(stage_of(sizes, rank, stage.reducer, body));
}

Stage at_sizes(const Stage& stage, std::span<const int64_t> values) {
  const auto fix = [&](const Index& index) {
    return index.with_sizes([&](const SizeVariable& size) { return Index(values[size.number]); });
  };
  return values.empty() ? stage : with_sizes(stage, fix);
}

Workload at_sizes(const Workload& workload, std::span<const int64_t> values) {
  Workload plain;
  for (const Parameter& parameter : workload.parameters) {
    plain.parameters.push_back(
        {{parameter.type.dtype, {parameter.length().at(values)}}, parameter.constant});
  }
  for (const Stage& stage : workload.stages) {
    plain.stages.push_back(at_sizes(stage, values));
  }
  return plain;
}

bool is_inside(const Subscript& subscript, const Stage& stage) {
  const Index room = subscript.length().index() - 1 - extreme_of(subscript.index, stage, true);
  return tight_bounds(extreme_of(subscript.index, stage, false)).min >= 0 &&
         tight_bounds(room).min >= 0;
}

Stage without_idle_fills(const Stage& stage) {
  const auto stays_inside = [&](const Subscript& subscript) { return is_inside(subscript, stage); };
  Stage result = stage;
  result.body = rewrite(stage.body, [&](const Expr& node) {
    if (!node->access.fill || !std::ranges::all_of(node->access.subscripts, stays_inside)) {
      return node;
    }
    return load(node->type, {node->access.tensor, node->access.subscripts});
  });
  return result;
}

Stage with_varying_axes_joined(Stage stage) {
  for (size_t place = 1; place < stage.sizes.size();) {
    const std::vector<Var> axes = stage.axes();
    const bool may_join = !stage.sizes[place].is_fixed() && place != stage.shape.size();
    if (std::optional<Stage> joined =
            may_join ? joined_at(stage, axes[place - 1], axes[place]) : std::nullopt) {
      stage = *std::move(joined);
      place = 1;
    } else {
      ++place;
    }
  }
  return stage;
}

}  // namespace whet
