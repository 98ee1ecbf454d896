#include "trials.h"

#include <algorithm>
#include <future>
#include <mutex>

#include "whet/support/log.h"

namespace whet {
namespace {

/// Timing stops early for a candidate this much slower than the best.
constexpr double clear_loss = 1.2;

TrialResult try_against(double best_ratio, Worker& worker, const Problem& problem,
                        const Program& program) {
  TrialResult result = worker.trial(problem, program, {.give_up_above = clear_loss * best_ratio});
  const auto* first = std::get_if<Timing>(&result);
  // A board counts the same each time.
  if (first == nullptr || first->ratio >= best_ratio || worker.info().is_board()) {
    return result;
  }
  // The lowest of many noisy times is a lucky one. The worse of two is seldom that.
  TrialResult again = worker.trial(problem, program);
  const auto* second = std::get_if<Timing>(&again);
  return second == nullptr || second->ratio > first->ratio ? again : result;
}

}  // namespace

void run_trials(const Programs& programs, const Problem& problem, std::span<Worker> workers,
                const Referee& referee) {
  std::mutex mutex;  // Held except while a worker is busy.
  size_t next = 0;
  const auto work = [&](Worker& worker) {
    for (std::unique_lock lock(mutex); next < programs.size() && referee.may_go_on();) {
      const size_t place = next++;
      if (const std::optional<Program>& program = programs[place]) {
        const double best = referee.best_ratio();
        lock.unlock();
        std::optional<TrialResult> result;
        try {
          result = try_against(best, worker, problem, *program);
        } catch (const TooLarge& error) {
          log::detail("a candidate was dropped: {}", error.what());
        }
        lock.lock();
        if (result) {
          referee.take(place, *result);
        }
      }
    }
  };
  std::vector<std::future<void>> others;
  for (Worker& worker : workers.subspan(1)) {
    others.push_back(std::async(std::launch::async, work, std::ref(worker)));
  }
  work(workers.front());
  std::ranges::for_each(others, &std::future<void>::get);
}

}  // namespace whet
