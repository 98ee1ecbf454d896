#include "task_tuner.h"

#include <algorithm>

#include "pricing.h"
#include "trials.h"
#include "verdict.h"
#include "whet/search/problem.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

// In values of the IR. Larger kernels take LLVM long and seldom win, unless the best is one.
/// The first batches try other algorithms. A grid's kernels are always this large.
constexpr size_t first_kernel_size = 8000;
constexpr size_t usual_kernel_size = 1000;
/// Once no neighbour of the best is left, trials are long shots, and are kept cheap.
constexpr size_t last_kernel_size = 600;
/// With run-time sizes, a kernel has its body again for each tail that it may meet.
constexpr size_t copies_for_tails = 4;
constexpr double growth_over_best = 1.25;

// For the cost model. All are empirical.

/// A kernel is compiled if it should take no more than this much of the best's time.
constexpr double promising_ratio = 1.08;
/// One in so many of the others is compiled too, for the model to see where it is wrong.
constexpr int64_t refusals_per_exception = 12;
/// A task's trials in the log must be lowered again to be learned from, so only some are.
constexpr size_t most_lessons = 16;
constexpr Seconds most_time_for_lessons{0.05};

}  // namespace

TaskTuner::TaskTuner(Run& run, size_t place, const Assignment& assignment, uint64_t cold_bytes)
    : run_(run),
      place_(place),
      assignment_(assignment),
      cold_bytes_(cold_bytes),
      explorer_(assignment, run.options, run.options.seed ^ task().key.structure.low),
      workshop_(assignment, run.laboratory.compiler),
      journal_(task(), run.laboratory, run.options) {}

void TaskTuner::start(const Deadline& deadline) {
  try {
    problem_ = laid_out(problem_of(task(), deadline), assignment_, task().typical_run, deadline);
  } catch (const UserError& error) {
    log::warning("{} is not tuned, for want of inputs to check it on: {}", task().name,
                 error.what());
    return;
  }
  problem_.cold_bytes = cold_bytes_;

  const Clock::time_point begun = Clock::now();
  Proposal standard = propose(assignment_, run_.options.target);
  Program program = workshop_.make_default(standard, deadline);
  const TrialResult result = run_.laboratory.workers.front().trial(problem_, program);
  effort().on_default = Clock::now() - begun;
  effort().to_lower = workshop_.lowering_time();

  std::vector<Journal::Entry> history = journal_.history();
  const auto is_default = [text = to_string(standard.trace)](const Journal::Entry& entry) {
    return to_string(entry.trace) == text;
  };
  if (std::erase_if(history, is_default) == 0) {
    count_trial(standard, result);
  }
  const auto* timing = std::get_if<Timing>(&result);
  progress().default_us = timing != nullptr ? timing->latency_us : 0;
  take_in(standard, result);
  if (timing == nullptr) {
    return;
  }
  problem_.yardstick = std::move(program);
  explorer_.seed_forks(standard_.emplace(std::move(standard)));
  take_stock_of_best(deadline);
  resume(history, deadline);
  effort().can_go_on = true;
}

void TaskTuner::resume(const std::vector<Journal::Entry>& history, const Deadline& deadline) {
  for (const auto& [trace, ratio] : with_prices_of_memory(
           history, journal_.standing_trace(), problem_.yardstick, workshop_, deadline)) {
    explorer_.learn(trace, ratio);
    if (ratio) {
      rank(trace, *ratio);
    }
  }
  const Deadline lessons(Clock::now(), most_time_for_lessons);
  const size_t step = 1 + (history.size() / most_lessons);
  for (size_t i = 0; i < history.size() && !lessons.has_passed(); i += step) {
    if (const auto& [trace, ratio] = history[i]; ratio) {
      teach_model(trace, *ratio, deadline);
    }
  }
}

void TaskTuner::teach_model(const Trace& trace, double ratio, const Deadline& deadline) {
  const std::optional<Census>& candidate = workshop_.measure_of(to_string(trace), deadline).census;
  const std::optional<Census>& standard =
      workshop_.measure_of(to_string(standard_.value().trace), deadline).census;
  if (candidate && standard) {
    run_.model.learn(*candidate, *standard, ratio);
  }
}

std::function<bool(const Census&)> TaskTuner::screen(const Deadline& deadline) {
  const std::optional<Census>& best = workshop_.measure_of(leaders_.best_trace(), deadline).census;
  if (run_.options.strategy != Strategy::Learned || !best) {
    return [](const Census& /*any*/) { return true; };
  }
  run_.model.fit();
  return [this, limit = promising_ratio * run_.model.cost_of(*best)](const Census& census) {
    return run_.model.cost_of(census) <= limit || ++refusals_ % refusals_per_exception == 0;
  };
}

void TaskTuner::try_batch(const Grant& grant, const Deadline& deadline,
                          const std::function<bool()>& may_go_on) {
  const Clock::time_point begun = Clock::now();
  if (effort().attempts == 0) {
    // Asked for only now, so that tasks of this very run can pass on what they have found.
    const std::vector<Decisions> seeds = journal_.seeds();
    std::for_each(seeds.rbegin(), seeds.rend(),
                  [&](const Decisions& seed) { explorer_.seed(seed); });
  }
  const size_t largest = largest_kernel(deadline);
  const bool has_stalled = effort().attempts_since_gain >= attempts_to_converge / 2;
  const std::vector<Proposal> proposals =
      explorer_.offer(grant.candidates, grant.is_for_polishing || has_stalled);
  effort().can_go_on = !proposals.empty();

  const auto begin_attempt = [&] {
    if (!may_go_on()) {
      return false;
    }
    ++effort().attempts;
    ++effort().attempts_since_gain;
    return true;
  };
  const Programs programs = workshop_.make_new(proposals, largest, screen(deadline), deadline);
  const auto take = [&](size_t place, TrialResult result) {
    count_trial(proposals[place], result);
    if (auto* timing = std::get_if<Timing>(&result)) {
      teach_model(proposals[place].trace, timing->ratio, deadline);
      timing->ratio = with_price_of_memory(timing->ratio, *programs[place], problem_.yardstick);
    }
    take_in(proposals[place], result);
  };
  run_trials(programs, problem_, run_.laboratory.workers,
             {begin_attempt, [&] { return leaders_.best_ratio(); }, take});
  effort().is_polished = explorer_.is_polished();
  effort().on_attempts += Clock::now() - begun;
  take_stock_of_best(deadline);
}

size_t TaskTuner::largest_kernel(const Deadline& deadline) {
  size_t allowed = explorer_.is_polished() ? last_kernel_size : usual_kernel_size;
  if (effort().attempts == 0 || explorer_.has_seeds() ||
      capabilities_of(run_.options.target).launches_grids) {
    allowed = first_kernel_size;
  }
  allowed *= task().sizes.empty() ? 1 : copies_for_tails;
  const auto best =
      static_cast<double>(workshop_.measure_of(leaders_.best_trace(), deadline).values);
  return std::clamp(static_cast<size_t>(growth_over_best * best), allowed, largest_function);
}

void TaskTuner::take_stock_of_best(const Deadline& deadline) {
  const auto& [values, census] = workshop_.measure_of(leaders_.best_trace(), deadline);
  effort().products = census ? (*census)[Work::Products] : 0;
  const size_t size =
      std::max(values, workshop_.measure_of(to_string(standard_.value().trace), deadline).values);
  effort().to_compile = run_.laboratory.compiler.time_for(size);
}

void TaskTuner::count_trial(const Proposal& proposal, const TrialResult& result) {
  ++progress().trials;
  ++run_.progress.trials;
  journal_.write_trial(proposal, result);
}

void TaskTuner::take_in(const Proposal& proposal, const TrialResult& result) {
  if (const auto* timing = std::get_if<Timing>(&result)) {
    if (timing->ratio < least_gain * leaders_.best_ratio()) {
      effort().attempts_since_gain = 0;
    }
    explorer_.learn(proposal.trace, timing->ratio);
    rank(proposal.trace, timing->ratio);
    return;
  }
  const auto& [cause, message] = std::get<Fault>(result);
  ++run_.progress.failed;
  if (cause == Fault::Cause::Wrong) {
    ++run_.progress.wrong;
    log::warning(
        "{}: a candidate computed a wrong answer: {}\n  this is a bug in whet; 'whet query "
        "--failed' has the trace",
        task().name, message);
  } else {
    log::warning("{}: a candidate failed: {}", task().name, message);
  }
}

void TaskTuner::rank(const Trace& trace, double ratio) {
  leaders_.add(to_string(trace), ratio);
  effort().rivals = leaders_.rivals().size();
  progress().best_us = progress().default_us * leaders_.best_ratio();
}

void TaskTuner::confirm(const Deadline& deadline) {
  if (!standard_) {
    return;
  }
  Field field{task(), problem_, *standard_, progress().default_us, leaders_.rivals()};
  if (const std::optional<std::string> previous = journal_.standing_trace()) {
    field.rivals.insert(field.rivals.begin(), *previous);
  }
  const Verdict verdict =
      race_finalists(field, workshop_, run_.laboratory.workers.front(), deadline);
  progress().default_us = verdict.default_us;
  progress().best_us = verdict.default_us * verdict.ratio;
  progress().is_confirmed = true;
  journal_.write_verdict(verdict.winner, {progress().best_us, verdict.ratio});
}

}  // namespace whet
