// The canonical form and text of a workload. Logs are keyed by the text's hash, so any change to
// what this file produces loses users their records.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "whet/workload/print.h"
#include "whet/workload/rewrite.h"
#include "whet/workload/sized.h"

namespace whet {
namespace {

/// Joins neighbouring subscripts, except those that decide on a fill or depend on data. One whose
/// extent varies is never joined to the one before it.
Expr join_subscripts(const Expr& node, const Stage& stage) {
  if (node->op != Op::Load) {
    return node;
  }
  Access access = node->access;
  access.subscripts.clear();
  bool open = false;
  for (const Subscript& next : node->access.subscripts) {
    const bool plain =
        !next.offset && (!access.fill || (next.size ? is_inside(next, stage)
                                                    : next.index.bounds().within(next.extent)));
    if (plain && next.length() == 1) {
      continue;
    }
    if (plain && open && !next.size) {
      Subscript& last = access.subscripts.back();
      last = Subscript::of((last.index * next.extent) + next.index, last.length() * next.extent);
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
  std::vector<std::string> extents;
  for (const Var each : stage.axes()) {
    extents.push_back(to_string(stage.size_of(each.id)));
  }
  std::string text = fmt::format("stage{}: {}[{}] = ", number, name_of(stage.body->type),
                                 fmt::join(std::span(extents).first(stage.shape.size()), ","));
  if (stage.reduces()) {
    text += fmt::format("{}[{}] ", reducers[static_cast<size_t>(stage.reducer)],
                        fmt::join(std::span(extents).subspan(stage.shape.size()), ","));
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
  for (const SizeVariable& size : workload.sizes) {
    parameters += fmt::format("{}: {}\n", size.name, to_string(size.range));
  }
  for (size_t i = 0; i < workload.parameters.size(); ++i) {
    const Parameter& parameter = workload.parameters[i];
    if (read[i]) {
      parameters += fmt::format("{}: {}[{}]\n", workload.name_of(static_cast<TensorId>(i)),
                                name_of(parameter.type.dtype), to_string(parameter.length()));
    }
  }
  return parameters + stages;
}

}  // namespace

Stage canonical_form(const Stage& stage) {
  const Expr body =
      rewrite(stage.body, [&](const Expr& node) { return join_subscripts(node, stage); });
  const Indices indices = indices_in(body);
  const auto is_spatial = [&](Var var) { return static_cast<size_t>(var.id) < stage.shape.size(); };

  // A run of joined axes lives on as its innermost one, with the extent of all; the others are 0.
  std::vector<Var> runs;
  Sizes sizes;
  for (const Var axis : stage.axes()) {
    const Size size = stage.size_of(axis.id);
    if (size == 1) {
      continue;
    }
    if (!runs.empty() && is_spatial(runs.back()) == is_spatial(axis) && size.is_fixed() &&
        runs.back().extent != 1 && move_as_one(runs.back(), axis, indices)) {
      runs.back() = {axis.id, runs.back().extent * axis.extent};
      sizes.back() = sizes.back() * size;
    } else {
      runs.push_back(axis);
      sizes.push_back(size);
    }
  }

  Indices values(stage.axes().size());
  for (size_t i = 0; i < runs.size(); ++i) {
    values[static_cast<size_t>(runs[i].id)] = Var{static_cast<VarId>(i), runs[i].extent};
  }
  const size_t rank = std::ranges::count_if(runs, is_spatial);
  return stage_of(sizes, rank, rank < runs.size() ? stage.reducer : Reducer::Sum,
                  substitute(body, values));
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
