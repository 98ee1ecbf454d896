#include "fitting.h"

#include <algorithm>

#include <tbb/parallel_for.h>

#include "chooser.h"
#include "weight_store.h"
#include "whet/deploy/choices.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// What a value of the IR comes to in code, roughly. It only ranks: a plan is compiled to be sure.
constexpr double bytes_per_value = 6;
/// A step that no record has timed is taken to lose this much with each degree of thrift.
constexpr double loss_per_thrift = 0.25;
/// For a task with no record at all.
constexpr double usual_operations_per_us = 50e3;

/// One way to compile a step.
struct Way {
  Selection selection;
  Implementation implementation;
  double us = 0;

  int64_t output_bytes = 0;

  /// What it needs beside its inputs, if they all die.
  int64_t scratch() const {
    int64_t bytes = implementation.kernel.workspace_bytes;
    for (const int64_t lead : implementation.leads) {
      bytes += std::min(lead, output_bytes);
    }
    return bytes;
  }

  double size() const {
    const Kernel& kernel = implementation.kernel;
    int64_t weights = kernel.constants.size();
    for (const Rope& table : kernel.tables) {
      weights += table.size();
    }
    return static_cast<double>(weights) +
           (bytes_per_value * static_cast<double>(kernel.function.values.size()));
  }
};

/// One for each degree of thrift.
std::vector<Way> ways_of(const Assignment& assignment, const Model& model, const Source& source,
                         const Deadline& deadline) {
  double default_us = assignment.task.operations() / usual_operations_per_us;
  std::vector<Way> ways;
  for (const Thrift thrift : thrifts) {
    Chooser chooser(assignment, model, source, deadline, thrift);
    const Selection selection = chooser.selection();
    double ratio = 1 + (loss_per_thrift * static_cast<double>(thrift));
    if (const Record* record = selection.candidate.record) {
      default_us = ways.empty() ? record->latency_us / record->ratio : default_us;
      ratio = record->ratio;
    }
    ways.push_back({selection, std::move(chooser).implementation(), ratio * default_us,
                    assignment.output_extent().bytes()});
  }
  return ways;
}

/// The bytes of the tensors in the workspace that are alive in each step.
std::vector<int64_t> tensor_bytes_in(const Plan& plan) {
  std::vector<int64_t> alive(plan.course.size());
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (buffer.kind != Plan::Buffer::Kind::Tensor) {
      continue;
    }
    const auto& [size, first, last] = buffer.lifetime;
    for (size_t moment = first; moment <= last; ++moment) {
      alive[moment] += size;
    }
  }
  std::vector<int64_t> bytes;
  for (const size_t moment : plan.moments_of_steps()) {
    bytes.push_back(alive[moment]);
  }
  return bytes;
}

/// Keeps one way for each step, and moves steps to others.
class Fitter {
 public:
  Fitter(const Build& build, const Model& model, const Source& source, const Deadline& deadline)
      : start_(build),
        tensor_bytes_(tensor_bytes_in(build.plan)),
        ways_(build.plan.steps.size()),
        taken_(ways_.size()) {
    WeightStore store(deadline);
    tbb::parallel_for(size_t{0}, ways_.size(), [&](size_t step) {
      ways_[step] = ways_of(build.plan.outline.assignments[step], model, source, deadline);
      for (Way& way : ways_[step]) {
        store.take_in(way.implementation.kernel);
      }
    });
  }

  Build build() const {
    std::vector<Selection> selections;
    std::vector<Implementation> implementations;
    for (size_t step = 0; step < ways_.size(); ++step) {
      selections.push_back(current(step).selection);
      implementations.push_back(current(step).implementation);
    }
    return {start_.variant,
            make_plan(start_.variant->model, start_.plan.outline, std::move(implementations)),
            std::move(selections)};
  }

  /// Moves the step that needs the most, of those that can need less. Returns whether there is one.
  bool save_workspace() {
    std::optional<Move> best;
    const auto rank = [&](const Move& move) {
      return std::pair(tensor_bytes_[move.step] + current(move.step).scratch(), -at(move).us);
    };
    for (const Move& move : moves()) {
      if (at(move).scratch() < current(move.step).scratch() &&
          (!best || rank(move) > rank(*best))) {
        best = move;
      }
    }
    return make(best);
  }

  /// Moves steps until they should have saved `bytes`. Returns whether any could.
  bool save_size(double bytes, bool keeps_scratch) {
    const auto saving = [&](const Move& move) {
      return current(move.step).size() - at(move).size();
    };
    const auto price = [&](const Move& move) {
      return (at(move).us - current(move.step).us) / saving(move);
    };
    bool has_moved = false;
    while (bytes > 0) {
      std::optional<Move> best;
      for (const Move& move : moves()) {
        const bool is_allowed =
            !keeps_scratch || at(move).scratch() <= current(move.step).scratch();
        if (is_allowed && saving(move) > 0 && (!best || price(move) < price(*best))) {
          best = move;
        }
      }
      bytes -= best ? saving(*best) : bytes;
      has_moved = make(best) || has_moved;
    }
    return has_moved;
  }

 private:
  struct Move {
    size_t step = 0;
    size_t way = 0;
  };

  const Way& at(const Move& move) const { return ways_[move.step][move.way]; }
  const Way& current(size_t step) const { return at({step, taken_[step]}); }

  std::vector<Move> moves() const {
    std::vector<Move> all;
    for (size_t step = 0; step < ways_.size(); ++step) {
      for (size_t way = 0; way < thrifts.size(); ++way) {
        all.push_back({step, way});
      }
    }
    return all;
  }

  bool make(const std::optional<Move>& move) {
    if (move) {
      taken_[move->step] = move->way;
    }
    return move.has_value();
  }

  const Build& start_;
  std::vector<int64_t> tensor_bytes_;
  std::vector<std::vector<Way>> ways_;
  std::vector<size_t> taken_;
};

/// The build that fits, or else the nearest.
std::pair<Build, Footprint> fitted(Build build, const Model& model, const Source& source,
                                   const Deadline& deadline) {
  const Ceilings& ceilings = source.ceilings;
  const auto workspace_of = [&](const Build& any) {
    return workspace_bytes_on(source.target, module_of(any.plan));
  };
  const auto compiled = [&](const Build& any) {
    return footprint_of(compile_library(module_of(any.plan), source.target, "model"));
  };
  Footprint footprint{.size = ceilings.size ? compiled(build).size : 0,
                      .workspace = workspace_of(build)};
  if (ceilings.allow(footprint)) {
    return {std::move(build), footprint};
  }
  Fitter fitter(build, model, source, deadline);
  while (!ceilings.allow_workspace(footprint.workspace) && fitter.save_workspace()) {
    deadline.enforce();
    footprint.workspace = workspace_of(fitter.build());
  }
  while (true) {
    deadline.enforce();
    Build next = fitter.build();
    footprint = compiled(next);
    const auto excess =
        static_cast<double>(footprint.size - ceilings.size.value_or(footprint.size));
    if (!fitter.save_size(excess, ceilings.workspace.has_value())) {
      return {std::move(next), footprint};
    }
  }
}

/// From the quickest variant on. The last, which is nothing, stands for the model's own tasks: an
/// alternative may be what needs the memory, for a tensor between its passes.
std::vector<std::optional<Wishes>> wishes_to_try(const Model& model, const Source& source) {
  Wishes usual = wishes_for(source.target);
  std::vector<std::optional<Wishes>> all{usual};
  if (source.ceilings.size) {
    usual.needs_small_weights = true;
    all.emplace_back(usual);
  }
  int64_t largest = 0;
  for (const Task& task : model.tasks) {
    largest = std::max(largest, task.workload.output_type().bytes());
  }
  if (source.ceilings.workspace && usual.large_bytes != Wishes().large_bytes) {
    for (const int64_t share : {1, 2, 4, 16}) {
      all.emplace_back(Wishes{.large_bytes = largest / share,
                              .needs_memory = true,
                              .needs_small_weights = usual.needs_small_weights});
    }
  }
  all.emplace_back();
  return all;
}

std::string shortfall(const Ceilings& ceilings, const Footprint& least) {
  std::vector<std::string> flags;
  if (!ceilings.allow_size(least.size)) {
    flags.push_back(fmt::format("--max-size {}", least.size));
  }
  if (!ceilings.allow_workspace(least.workspace)) {
    flags.push_back(fmt::format("--max-workspace {}", least.workspace));
  }
  return join(flags, " ");
}

}  // namespace

DoesNotFit::DoesNotFit(const Ceilings& ceilings, const Footprint& least)
    : Error("no plan of the model fits the limits\n  the least that would do is {}",
            shortfall(ceilings, least)),
      least_(least) {}

Footprint footprint_of(const LibraryObject& object) {
  return {loaded_bytes_of(object), object.workspace_bytes};
}

Build build_under_ceilings(const Model& model, const Source& source, const Deadline& deadline) {
  std::optional<Footprint> least;
  std::set<std::string> tried;
  for (const std::optional<Wishes>& wishes : wishes_to_try(model, source)) {
    const auto arbiter = [&](const Alternative& each) { return is_chosen(each, source); };
    Variant variant = wishes ? vary(model, *wishes, arbiter, deadline) : Variant{model};
    std::string alternatives;
    for (const Alternative& taken : variant.taken) {
      alternatives += taken.key().text;
    }
    if (!tried.insert(alternatives).second) {
      continue;
    }
    auto [build, footprint] =
        fitted(build_variant(std::move(variant), model, source, deadline), model, source, deadline);
    if (source.ceilings.allow(footprint)) {
      return std::move(build);
    }
    if (!least || source.ceilings.excess_of(footprint) < source.ceilings.excess_of(*least)) {
      least = footprint;
    }
  }
  throw DoesNotFit(source.ceilings, least.value());
}

}  // namespace whet
