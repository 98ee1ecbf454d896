// The canonical form and text of a workload. Logs are keyed by the text's hash, so any change to
// what this file produces loses users their records.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "whet/workload/print.h"
#include "whet/workload/rewrite.h"
#include "whet/workload/workload.h"

namespace whet {
namespace {

/// Joins neighbouring subscripts, except those that decide on a fill or depend on data.
Expr join_subscripts(const Expr& node) {
  if (node->op != Op::Load) {
    return node;
  }
  Access access = node->access;
  access.subscripts.clear();
  bool open = false;
  for (const Subscript& next : node->access.subscripts) {
    const bool plain = !next.offset && (!access.fill || next.index.bounds().within(next.extent));
    if (plain && next.extent == 1) {
      continue;
    }
    if (plain && open) {
      Subscript& last = access.subscripts.back();
      last = {(last.index * next.extent) + next.index, last.extent * next.extent};
    } else {
      access.subscripts.push_back(next);
    }
    open = plain;
  }
  return load(node->type, std::move(access));
}

bool move_as_one(Var outer, Var inner, const Indices& indices) {
  return std::ranges::all_of(indices, [&](const Index& index) {
    const std::optional<int64_t> stride = index.stride(inner.id);
    return stride && index.stride(outer.id) == *stride * inner.extent;
  });
}

std::string stage_text(const Workload& workload, size_t number) {
  constexpr std::array reducers{"sum", "product", "min", "max"};
  const Stage& stage = workload.stages[number];
  const auto axis = [&](VarId id) {
    const auto place = static_cast<size_t>(id);
    return place < stage.shape.size() ? fmt::format("i{}", place)
                                      : fmt::format("r{}", place - stage.shape.size());
  };
  const ExprText body = print(stage.body, axis, [&](TensorId id) { return workload.name_of(id); });
  std::string text = fmt::format("stage{}: {}[{}] = ", number, name_of(stage.body->type),
                                 fmt::join(stage.shape, ","));
  if (stage.reduces()) {
    text += fmt::format("{}[{}] ", reducers[static_cast<size_t>(stage.reducer)],
                        fmt::join(stage.reduction, ","));
  }
  text += body.value + "\n";
  for (const std::string& definition : body.definitions) {
    text += fmt::format("  {}\n", definition);
  }
  return text;
}

/// The first stages, after the parameters that they read.
std::string text_of_first(const Workload& workload, size_t stage_count) {
  std::vector<bool> read(workload.parameters.size() + stage_count);
  std::string stages;
  for (size_t i = 0; i < stage_count; ++i) {
    for (const Expr& node : loads_in(workload.stages[i].body)) {
      read[static_cast<size_t>(node->access.tensor)] = true;
    }
    stages += stage_text(workload, i);
  }
  std::string parameters;
  for (size_t i = 0; i < workload.parameters.size(); ++i) {
    const TensorType& type = workload.parameters[i].type;
    if (read[i]) {
      parameters += fmt::format("{}: {}[{}]\n", workload.name_of(static_cast<TensorId>(i)),
                                name_of(type.dtype), type.elements());
    }
  }
  return parameters + stages;
}

}  // namespace

Stage canonical_form(const Stage& stage) {
  const Expr body = rewrite(stage.body, join_subscripts);
  const Indices indices = indices_in(body);

  // A run of joined axes lives on as its innermost one, with the extent of all; the others are 0.
  std::vector<Var> runs;
  for (const Var axis : stage.axes()) {
    if (axis.extent == 1) {
      continue;
    }
    const auto is_spatial = [&](Var var) {
      return static_cast<size_t>(var.id) < stage.shape.size();
    };
    if (!runs.empty() && is_spatial(runs.back()) == is_spatial(axis) &&
        move_as_one(runs.back(), axis, indices)) {
      runs.back() = {axis.id, runs.back().extent * axis.extent};
    } else {
      runs.push_back(axis);
    }
  }

  Stage result{{}, {}, Reducer::Sum, body};
  Indices values(stage.axes().size());
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto place = static_cast<size_t>(runs[i].id);
    (place < stage.shape.size() ? result.shape : result.reduction).push_back(runs[i].extent);
    values[place] = Var{static_cast<VarId>(i), runs[i].extent};
  }
  result.reducer = result.reduces() ? stage.reducer : Reducer::Sum;
  result.body = substitute(body, values);
  return result;
}

std::string canonical_text(const Workload& workload) {
  return text_of_first(workload, workload.stages.size());
}

WorkloadKey key_of(const Workload& workload, std::span<const Tensor> constants) {
  const std::string text = canonical_text(workload);
  std::string with_values = text;
  for (const Tensor& constant : constants) {
    with_values += Hash::of(constant.bytes()).hex() + "\n";
    constant.shared_bytes().page_out();
  }
  const size_t anchored = workload.stages.size() - (workload.has_epilogue() ? 1 : 0);
  return {text, Hash::of(with_values), Hash::of(text), Hash::of(text_of_first(workload, anchored))};
}

}  // namespace whet
