// A convolution computes its result with the channels last. A reshape that joins channels with
// pixels, as exporters write a group norm, has the graph transpose it, and then all that follows
// works on planes until the next convolution gathers the channels again.
#include <algorithm>
#include <set>

#include "alternatives.h"
#include "axes.h"
#include "reordering.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

/// Whether the task's epilogue stores neighbouring lanes of its product far apart.
bool transposes_product(const Workload& workload) {
  if (!workload.has_epilogue() || !is_product(workload.stages[workload.anchor()])) {
    return false;
  }
  const Stage& epilogue = workload.stages.back();
  const std::optional<Index> read =
      sole_offset(epilogue.body, workload.tensor_of_stage(workload.anchor()));
  return read && !epilogue.shape.empty() && read->stride(epilogue.axes().back().id) != 1;
}

/// Whether it only scales, shifts and clamps. That is cheap, and makes no step of a rounding error.
bool is_light(const Stage& stage) {
  return !stage.reduces() && std::ranges::all_of(post_order(stage.body), [](const Expr& node) {
    const Op op = node->op;
    return op == Op::Load || op == Op::Literal || op == Op::Add || op == Op::Sub || op == Op::Mul ||
           op == Op::Min || op == Op::Max;
  });
}

/// A product keeps the order of its own result. One that reads along its lanes, as a depthwise
/// layer does, would only take over the transposing.
bool can_follow(const Stage& stage, const Access& read, const Reordering& reordering) {
  const auto is_along_lanes = [&](const Access& access) {
    return is_product(stage) && !stage.shape.empty() &&
           access.offset().stride(stage.axes()[stage.shape.size() - 1].id) == 1;
  };
  const std::optional<Access> moved = reordering.apply(read);
  return moved && (is_along_lanes(*moved) || !is_along_lanes(read));
}

/// Goes through the tasks in order. Each stage that reads a tensor in a new order takes that order
/// for its own result, if all its readers can follow.
class Propagation {
 public:
  Propagation(const Model& model, Draft& draft)
      : model_(model), draft_(draft), readers_(readers_in(model)) {
    for (const Task& task : model.tasks) {
      tasks_.push_back(draft.open(task));
    }
  }

  std::vector<Offer> run() && {
    for (size_t place = 0; place < tasks_.size(); ++place) {
      visit(place);
    }
    std::map<size_t, Offer> offers;
    for (const auto& [place, sources] : changed_) {
      std::optional<Replacement>& replacement = offers[region_of(place)].replacements[place];
      if (!sources.empty()) {
        replacement = {draft_.close(tasks_[place]), sources};
      }
    }
    std::vector<Offer> list;
    list.reserve(offers.size());
    for (auto& [region, offer] : offers) {
      list.push_back(std::move(offer));
    }
    return list;
  }

 private:
  struct Moved {
    Reordering reordering;
    TensorId name{};
    size_t producer = 0;
  };

  void visit(size_t place) {
    Stages& stages = tasks_[place];
    const bool starts = transposes_product(model_.tasks[place].workload);
    for (NamedStage& named : stages) {
      const bool reads_moved = follow_operands(named.stage, place);
      const bool is_start = starts && &named == &stages.back();
      if ((reads_moved || is_start) && !is_product(named.stage)) {
        reorder(named, place);
      }
    }
    if (changed_.contains(place) && stages.size() == 1 && is_light(stages.front().stage)) {
      join_producer(place);
    }
  }

  /// Returns whether the stage reads any tensor that has moved.
  bool follow_operands(Stage& stage, size_t place) {
    const Expr body = rewrite(stage.body, [&](const Expr& node) {
      const auto found = node->op == Op::Load ? moved_.find(node->access.tensor) : moved_.end();
      if (found == moved_.end()) {
        return node;
      }
      const Moved& moved = found->second;
      changed_.try_emplace(place, std::vector{place});
      leaders_[region_of(place)] = region_of(moved.producer);
      Access access = moved.reordering.apply(node->access).value();
      access.tensor = moved.name;
      return load(node->type, std::move(access));
    });
    if (body.identity() == stage.body.identity()) {
      return false;
    }
    stage.body = body;
    stage = split_until_affine(stage, [](const Stage& each) { return indices_in(each.body); });
    return true;
  }

  void reorder(NamedStage& named, size_t place) {
    const auto weight = [&](const Expr& read) {
      const TensorId tensor = read->access.tensor;
      const int64_t size =
          draft_.constant(tensor) != nullptr ? 0 : element_count(read->access.shape());
      return std::pair(size, producers_.contains(tensor));
    };
    const Expr largest = std::ranges::max(loads_in(named.stage.body), {}, weight);
    auto [stage, reordering] = reordered_like(named.stage, largest->access);
    if (reordering && !can_read(named.tensor, *reordering, place)) {
      return;
    }
    named.stage = std::move(stage);
    if (reordering) {
      const TensorId name = draft_.new_tensor();
      moved_[std::exchange(named.tensor, name)] = {*std::move(reordering), name, place};
      producers_[name] = place;
      changed_.try_emplace(place, std::vector{place});
    }
  }

  /// Whether all its readers can follow a tensor of the task at `place`.
  bool can_read(TensorId tensor, const Reordering& reordering, size_t place) const {
    const auto stage_can = [&](const NamedStage& named) {
      return std::ranges::all_of(loads_in(named.stage.body), [&](const Expr& read) {
        return read->access.tensor != tensor || can_follow(named.stage, read->access, reordering);
      });
    };
    const auto task_can = [&](size_t reader) {
      return reader < tasks_.size() && std::ranges::all_of(tasks_[reader], stage_can);
    };
    return readers_.contains(tensor) ? std::ranges::all_of(readers_.at(tensor), task_can)
                                     : task_can(place);
  }

  /// The graph could not fuse the task with the one before it while a division lay between them.
  void join_producer(size_t place) {
    NamedStage own = tasks_[place].front();
    for (const Expr& read : loads_in(own.stage.body)) {
      const TensorId tensor = read->access.tensor;
      const auto found = producers_.find(tensor);
      if (found == producers_.end() || !invert_access(own.stage, tensor, 0)) {
        continue;
      }
      const size_t producer = found->second;
      const Stage last = tasks_[producer].back().stage;
      if (last.reduces() || readers_.at(model_.tasks[producer].output).size() > 1) {
        continue;
      }
      own.stage.body = rewrite(own.stage.body, [&](const Expr& node) {
        const bool is_it = node->op == Op::Load && node->access.tensor == tensor;
        return is_it ? substitute(last.body, unflatten(node->access.offset(), last.shape)) : node;
      });
      own.stage =
          split_until_affine(own.stage, [](const Stage& each) { return indices_in(each.body); });
      tasks_[place] = tasks_[producer];
      tasks_[place].back() = own;
      changed_[place] = std::exchange(changed_[producer], {});
      changed_[place].push_back(place);
      return;
    }
  }

  /// Tasks that pass each other moved tensors are one offer, known by one of them.
  size_t region_of(size_t place) const {
    for (auto next = leaders_.find(place); next != leaders_.end() && next->second != place;
         next = leaders_.find(place)) {
      place = next->second;
    }
    return place;
  }

  const Model& model_;
  Draft& draft_;
  std::map<TensorId, std::vector<size_t>> readers_;
  std::vector<Stages> tasks_;
  std::map<TensorId, Moved> moved_;       ///< By their old numbers.
  std::map<TensorId, size_t> producers_;  ///< Of the same, by their new numbers.
  std::map<size_t, size_t> leaders_;
  /// For each task that has changed, those that it now computes.
  std::map<size_t, std::vector<size_t>> changed_;
};

}  // namespace

std::vector<Offer> keep_channels_last(const Model& model, Draft& draft) {
  if (std::ranges::none_of(model.tasks, transposes_product, &Task::workload)) {
    return {};
  }
  return Propagation(model, draft).run();
}

}  // namespace whet::alternatives
