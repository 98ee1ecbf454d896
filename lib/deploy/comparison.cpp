#include "whet/deploy/comparison.h"

#include <array>

#include <tbb/parallel_invoke.h>

#include "calls.h"
#include "step_check.h"
#include "whet/deploy/check.h"
#include "whet/deploy/execute.h"
#include "whet/deploy/runs.h"
#include "whet/support/log.h"

namespace whet {
namespace {

constexpr Seconds race_time{0.25};
/// Of each side, before the records are blamed for a loss.
constexpr double runs_in_second_race = 7;
/// A loss by less, even in three rounds out of four, may be down to where the code happens to lie.
constexpr double clear_loss = 1.03;

class Contest {
 public:
  Contest(const Model& model, const Source& source, Worker& worker, Compiler& compiler,
          const Deadline& deadline)
      : model_(model),
        source_(source),
        worker_(worker),
        compiler_(compiler),
        deadline_(deadline),
        samples_{middle_run(model), {timing_inputs(model, middle_run(model), deadline)}},
        problem_(problem_with(model, {samples_.sets.front(), samples_.run})) {
    const Database empty;
    tbb::parallel_invoke(
        [&] { standard() = compile(build_model(model, {empty, source.target}, deadline)); },
        [&] {
          build_ = build_model(model, source, deadline);
          tuned() = compile(build_);
        });
  }

  /// Has wrong records give way, and returns how many did.
  int64_t mend() {
    worker_.set_deadline(deadline_);
    const RunOutcome outcome = worker_.try_run(problem_, tuned());
    if (agree(outcome, worker_.try_run(problem_, standard()))) {
      return 0;
    }
    // Outputs can differ with no kernel wrong, where a model magnifies what rounding leaves open.
    // So the search for one must leave time for the race.
    const Deadline halfway = deadline_.earlier_by(deadline_.left() / 2);
    try {
      worker_.set_deadline(halfway);
      check_steps(model_, source_, build_, {&samples_, 1}, worker_, halfway);
    } catch (const OutOfTime&) {
      log::warning(
          "the tuned model's outputs differ from the default's, and there is no time to see why\n"
          "  'whet compile' checks each kernel, and 'whet check' the outputs");
      if (!fault_of(outcome).empty()) {
        throw;
      }
    }
    worker_.set_deadline(deadline_);
    if (build_.rejections() > 0) {
      tuned() = compile(build_);
    }
    return build_.rejections();
  }

  Comparison race() {
    std::vector<Standing> standings = worker_.race(problem_, programs_, race_time);
    // A large model got only a few rounds, which is too little to blame the records on.
    const Seconds longer = std::max<Seconds>(
        race_time, programs_.size() * runs_in_second_race * Microseconds(standings[0].median_us));
    const bool can_blame = standings[1].ratio > 1 && deadline_.left() > 2 * longer;
    if (can_blame) {
      standings = worker_.race(problem_, programs_, longer);
    }
    return {.default_us = standings[0].median_us,
            .tuned_us = standings[0].median_us * standings[1].ratio,
            .is_clearly_slower = can_blame && standings[1].ratio_low > clear_loss};
  }

 private:
  Program& standard() { return programs_[0]; }
  Program& tuned() { return programs_[1]; }
  Program compile(const Build& build) {
    return compiler_.compile(module_of(build.plan), deadline_);
  }

  const Model& model_;
  const Source& source_;
  Worker& worker_;
  Compiler& compiler_;
  Deadline deadline_;
  Samples samples_;
  Problem problem_;
  Build build_;  ///< Of the tuned side.
  std::array<Program, 2> programs_;
};

}  // namespace

bool agree(const RunOutcome& one, const RunOutcome& other) {
  const auto* first = std::get_if<RunResult>(&one);
  const auto* second = std::get_if<RunResult>(&other);
  const auto is_close = [](const Tensor& got, const Tensor& expected) {
    return compare(got, expected).fault.empty();
  };
  return first != nullptr && second != nullptr && first->status == second->status &&
         std::ranges::equal(first->outputs, second->outputs, is_close);
}

Comparison compare_with_default(const Model& model, const Source& source, Worker& worker,
                                Compiler& compiler, const Deadline& deadline) {
  deadline.enforce();
  Contest contest(model, source, worker, compiler, deadline);
  const int64_t wrong = contest.mend();
  Comparison comparison = contest.race();
  comparison.wrong = wrong;
  return comparison;
}

}  // namespace whet
