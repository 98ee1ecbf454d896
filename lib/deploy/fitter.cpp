#include "fitter.h"

#include <tbb/parallel_for.h>

#include "chooser.h"
#include "weight_store.h"

namespace whet {
namespace {

/// What a value of the IR comes to in code, roughly. It only ranks: a plan is compiled to be sure.
constexpr double bytes_per_value = 6;
/// A step that no record has timed is taken to lose this much with each degree of thrift.
constexpr double loss_per_thrift = 0.25;
/// Records nearly as quick as the best often differ from it in their memory.
constexpr size_t most_runners_up = 8;
/// For a task with no record at all.
constexpr double usual_operations_per_us = 50e3;

/// One for each degree of thrift, and then the runners-up among the records.
std::vector<Way> ways_of(const Assignment& assignment, const Model& model, const Source& source,
                         const Deadline& deadline) {
  double default_us = assignment.task.operations() / usual_operations_per_us;
  std::vector<Way> ways;
  const auto add = [&](Chooser chooser) {
    Selection selection = chooser.selection();
    selection.rejected.clear();  // They were only passed over.
    double ratio = 1 + (loss_per_thrift * static_cast<double>(selection.thrift));
    if (const Record* record = selection.candidate.record) {
      default_us = ways.empty() ? record->latency_us / record->ratio : default_us;
      ratio = record->ratio;
    }
    ways.push_back({selection, std::move(chooser).implementation(), ratio * default_us,
                    assignment.output_extent().bytes()});
  };
  for (const Thrift thrift : thrifts) {
    add({assignment, model, source, deadline, thrift});
  }
  // Each would have its own copy of the weights, so only small models get them.
  const size_t runners_up = capabilities_of(source.target).has_little_memory ? most_runners_up : 0;
  std::set<std::string> passed_over;
  for (const Record* record = ways.front().selection.candidate.record;
       record != nullptr && passed_over.size() < runners_up;
       record = ways.back().selection.candidate.record) {
    passed_over.insert(record->trace);
    add({assignment, model, source, deadline, Thrift::None, passed_over});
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

}  // namespace

int64_t Way::scratch() const {
  int64_t bytes = implementation.kernel.workspace_bytes;
  for (const int64_t lead : implementation.leads) {
    bytes += std::min(lead, output_bytes);
  }
  return bytes;
}

double Way::size() const {
  const Kernel& kernel = implementation.kernel;
  int64_t weights = kernel.constants.size();
  for (const Rope& table : kernel.tables) {
    weights += table.size();
  }
  return static_cast<double>(weights) +
         (bytes_per_value * static_cast<double>(kernel.function.values.size()));
}

Fitter::Fitter(const Build& build, const Model& model, const Source& source,
               const Deadline& deadline)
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

Build Fitter::build() const {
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

double Fitter::us() const {
  double sum = 0;
  for (size_t step = 0; step < ways_.size(); ++step) {
    sum += current(step).us * start_.plan.outline.assignments[step].task.typical_repeats();
  }
  return sum;
}

double Fitter::size() const {
  double sum = 0;
  for (size_t step = 0; step < ways_.size(); ++step) {
    sum += current(step).size();
  }
  return sum;
}

bool Fitter::save_workspace() {
  std::optional<Move> best;
  const auto rank = [&](const Move& move) {
    return std::pair(tensor_bytes_[move.step] + current(move.step).scratch(), -at(move).us);
  };
  for (const Move& move : moves()) {
    if (at(move).scratch() < current(move.step).scratch() && (!best || rank(move) > rank(*best))) {
      best = move;
    }
  }
  return make(best);
}

bool Fitter::save_size(double bytes, bool keeps_scratch) {
  const auto saving = [&](const Move& move) { return current(move.step).size() - at(move).size(); };
  const auto price = [&](const Move& move) {
    return (at(move).us - current(move.step).us) / saving(move);
  };
  bool has_moved = false;
  while (bytes > 0) {
    std::optional<Move> best;
    for (const Move& move : moves()) {
      const bool is_allowed = !keeps_scratch || at(move).scratch() <= current(move.step).scratch();
      if (is_allowed && saving(move) > 0 && (!best || price(move) < price(*best))) {
        best = move;
      }
    }
    bytes -= best ? saving(*best) : bytes;
    has_moved = make(best) || has_moved;
  }
  return has_moved;
}

void Fitter::regain_speed(const std::function<bool()>& still_fits) {
  std::vector<Move> all = moves();
  std::ranges::stable_sort(all, {},
                           [&](const Move& move) { return at(move).us - current(move.step).us; });
  for (const Move& move : all) {
    if (const size_t before = taken_[move.step];
        at(move).us < current(move.step).us && before != 0) {
      make(move);
      taken_[move.step] = still_fits() ? move.way : before;
    }
  }
}

std::vector<Fitter::Move> Fitter::moves() const {
  std::vector<Move> all;
  for (size_t step = 0; step < ways_.size(); ++step) {
    for (size_t way = 0; way < ways_[step].size(); ++way) {
      all.push_back({step, way});
    }
  }
  return all;
}

bool Fitter::make(const std::optional<Move>& move) {
  if (move) {
    taken_[move->step] = move->way;
  }
  return move.has_value();
}

}  // namespace whet
