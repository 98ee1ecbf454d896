// Groups grow backwards from their result. A stage joins the group that holds all its readers if
// that repeats no work, and if the group keeps to the reductions of one operation.
#include "fusion.h"

#include <algorithm>
#include <set>

#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// Bounds the size of one kernel, and with it the cost of compiling a long elementwise chain.
constexpr int most_stages_fused = 48;

using Stages = std::map<TensorId, Stage>;

std::set<TensorId> operands_of(const Stage& stage) {
  std::set<TensorId> operands;
  for (const Expr& read : loads_in(stage.body)) {
    operands.insert(read->access.tensor);
  }
  return operands;
}

template <typename Predicate>
bool has_node(const Stage& stage, Predicate predicate) {
  return std::ranges::any_of(post_order(stage.body), predicate);
}

/// Whether two correct schedules may differ in the last bits of the result.
bool is_inexact(const Stage& stage) {
  const bool accumulates = stage.reducer == Reducer::Sum || stage.reducer == Reducer::Product;
  return (stage.reduces() && accumulates && stage.body->type == DType::F32) ||
         has_node(stage, [](const Expr& node) { return is_approximated(node->op); });
}

/// Whether such a difference in an operand can grow into a whole step, which no check would pass.
/// The check of a task's output does allow for a step of float16.
bool has_steps(const Stage& stage, bool is_output) {
  return has_node(stage, [&](const Expr& node) {
    if (is_output && node->type == DType::F16 && node.identity() == stage.body.identity()) {
      return false;
    }
    const bool on_floats = !node->operands.empty() && node->operands[0]->type == DType::F32;
    const bool rounds = node->op == Op::Floor || node->op == Op::Ceil || node->op == Op::Round;
    const bool decides = is_comparison(node->op) && stage.body->type != DType::F32;
    return on_floats && (rounds || decides || node->op == Op::Cast);
  });
}

/// A slice, a broadcast, or padding with a single value.
bool only_moves(const Stage& stage) {
  return !stage.reduces() && stage.body->op == Op::Load && is_regular(stage.body->access);
}

/// `reader` with `producer` computed in place of its loads, unless that needs division or padding.
std::optional<Expr> inlined(const Stage& reader, TensorId tensor, const Stage& producer) {
  if (!views_alike(reader.body, tensor, producer.actual_shape())) {
    return std::nullopt;
  }
  const Stage joined = canonical_form(producer);
  std::map<Index, Expr> elements;  // Loads of one element share it, or diamonds would double.
  bool possible = true;
  const Expr body = rewrite(reader.body, [&](const Expr& node) {
    if (node->op != Op::Load || node->access.tensor != tensor) {
      return node;
    }
    const Index offset = node->access.offset();
    const Indices axes = unflatten(offset, joined.shape);
    possible = possible && !node->access.fill && !node->access.is_gather() &&
               std::ranges::all_of(axes, &Index::is_affine);
    return possible ? elements.emplace(offset, substitute(joined.body, axes)).first->second : node;
  });
  return possible ? std::optional(body) : std::nullopt;
}

/// The stages with work to do, reading through plain data movement wherever they can.
Stages stages_without_movement(const Graph& graph) {
  Stages stages;
  for (size_t number = 0; number < graph.entries().size(); ++number) {
    std::optional<Stage> stage = graph.entries()[number].stage;
    if (!stage || stage->points() == 0) {
      continue;
    }
    for (const TensorId operand : operands_of(*stage)) {
      const auto producer = stages.find(operand);
      if (producer != stages.end() && only_moves(producer->second)) {
        stage->body = inlined(*stage, operand, producer->second).value_or(stage->body);
      }
    }
    stages.emplace(static_cast<TensorId>(number), std::move(*stage));
  }
  return stages;
}

class Fuser {
 public:
  Fuser(const Graph& graph, const Flow& flow)
      : graph_(graph), stages_(stages_without_movement(graph)), outputs_(flow.tensors_taken()) {
    for (const Graph::Port& port : graph.outputs()) {
      outputs_.insert(port.value.tensor);
    }
    find_epilogue_chains();
  }

  std::vector<Group> run() {
    for (auto next = stages_.rbegin(); next != stages_.rend(); ++next) {
      place(next->first, next->second);
    }
    std::vector<Group> groups;
    for (auto next = groups_.rbegin(); next != groups_.rend(); ++next) {
      groups.push_back(std::move(next->group));
    }
    std::ranges::stable_sort(groups, {}, &Group::section);
    return groups;
  }

 private:
  struct Growing {
    Group group;
    int members = 0;
    bool anchored = false;  ///< It holds a stage of an operation that reduces.
    bool steps = false;
  };

  size_t operation_of(TensorId tensor) const { return graph_[tensor].operation; }
  bool is_heavy(TensorId tensor) const { return heavy_.contains(operation_of(tensor)); }

  /// Marks the stages that can be an earlier reduction's epilogue, which is their best place.
  void find_epilogue_chains() {
    std::map<TensorId, int> readers;
    for (const auto& [tensor, stage] : stages_) {
      if (stage.reduces()) {
        heavy_.insert(operation_of(tensor));
      }
      for (const TensorId operand : operands_of(stage)) {
        ++readers[operand];
      }
    }
    for (const auto& [tensor, stage] : stages_) {
      for (const TensorId operand : operands_of(stage)) {
        const bool follows =
            stages_.contains(operand) && (is_heavy(operand) || chained_.contains(operand));
        if (follows && readers[operand] == 1 && is_epilogue(stage, operand, stages_.at(operand))) {
          chained_.insert(tensor);
        }
      }
    }
  }

  void place(TensorId tensor, const Stage& stage) {
    const std::set<size_t>& readers = reading_groups_[tensor];
    const bool is_output = outputs_.contains(tensor);
    if (readers.empty() && !is_output) {
      return;
    }
    size_t home = groups_.size();
    if (!is_output && readers.size() == 1 && join(groups_[*readers.begin()], tensor, stage)) {
      home = *readers.begin();
    } else {
      groups_.push_back({{{{tensor, stage}}, operation_of(tensor), graph_[tensor].section}});
    }
    Growing& growing = groups_[home];
    ++growing.members;
    growing.steps = growing.steps || has_steps(stage, growing.members == 1);
    if (is_heavy(tensor)) {
      growing.anchored = true;
      growing.group.operation = operation_of(tensor);
    }
    for (const TensorId operand : operands_of(stage)) {
      reading_groups_[operand].insert(home);
    }
  }

  bool join(Growing& growing, TensorId tensor, const Stage& stage) const {
    Group& group = growing.group;
    const bool same_operation = operation_of(tensor) == group.operation;
    if (graph_[tensor].section != group.section || (growing.steps && is_inexact(stage)) ||
        (!same_operation &&
         (growing.members >= most_stages_fused || (growing.anchored && is_heavy(tensor))))) {
      return false;
    }
    Stage* reader = sole_reader(group, tensor);
    if (reader != nullptr && !stage.reduces() && reader->points() <= stage.points() &&
        (same_operation || !reader->reduces() || !chained_.contains(tensor))) {
      if (const std::optional<Expr> body = inlined(*reader, tensor, stage)) {
        reader->body = *body;
        return true;
      }
    }
    const bool gains_epilogue = reader != nullptr && is_heavy(tensor) && group.stages.size() == 1 &&
                                stage.reduces() && is_epilogue(*reader, tensor, stage);
    if (same_operation || gains_epilogue) {
      group.stages.emplace(tensor, stage);
    }
    return same_operation || gains_epilogue;
  }

  /// The one stage of the group that reads `tensor`, if it does so at one place.
  static Stage* sole_reader(Group& group, TensorId tensor) {
    std::vector<Stage*> readers;
    for (auto& [name, stage] : group.stages) {
      if (operands_of(stage).contains(tensor)) {
        readers.push_back(&stage);
      }
    }
    return readers.size() == 1 && sole_offset(readers[0]->body, tensor) ? readers[0] : nullptr;
  }

  const Graph& graph_;
  Stages stages_;
  std::set<TensorId> outputs_;
  std::set<size_t> heavy_;  ///< The operations that reduce.
  std::set<TensorId> chained_;
  std::map<TensorId, std::set<size_t>> reading_groups_;
  std::vector<Growing> groups_;  ///< The latest first.
};

}  // namespace

Flow needed_flow(const Graph& graph) {
  Flow flow = graph.flow();
  std::map<TensorId, TensorId> rows_of_wholes;
  for (Repetition& loop : flow.loops) {
    for (const Repetition::Rows& rows : std::exchange(loop.writes, {})) {
      rows_of_wholes.emplace(rows.whole, rows.row.tensor);
    }
  }
  std::set<TensorId> needed = flow.tensors_taken();
  for (const Graph::Port& port : graph.outputs()) {
    needed.insert(port.value.tensor);
  }
  // What a tensor needs has a lower number, so one pass downward meets it all.
  for (auto next = needed.rbegin(); !rows_of_wholes.empty() && next != needed.rend(); ++next) {
    const TensorId tensor = *next;
    if (const std::optional<Stage>& stage = graph[tensor].stage) {
      needed.merge(operands_of(*stage));
    } else if (rows_of_wholes.contains(tensor)) {
      needed.insert(rows_of_wholes.at(tensor));
    }
  }
  for (size_t loop = 0; loop < flow.loops.size(); ++loop) {
    std::ranges::copy_if(graph.flow().loops[loop].writes,
                         std::back_inserter(flow.loops[loop].writes),
                         [&](const Repetition::Rows& rows) { return needed.contains(rows.whole); });
  }
  return flow;
}

std::vector<Group> fuse(const Graph& graph, const Flow& flow) {
  return Fuser(graph, flow).run();
}

}  // namespace whet
