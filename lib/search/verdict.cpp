#include "verdict.h"

#include <set>

#include "pricing.h"
#include "whet/search/tuner.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

constexpr Seconds shortest_race{0.04};
constexpr double rounds_in_race = 7;

/// The rivals that differ from the default and from each other, and that still apply.
std::vector<Proposal> finalists_of(const Field& field) {
  std::set<std::string> seen{to_string(field.standard.trace)};
  std::vector<Proposal> finalists;
  for (const std::string& text : field.rivals) {
    try {
      if (seen.insert(text).second) {
        const Trace trace = parse_trace(text);
        finalists.push_back({trace, replay(trace, field.task.workload)});
      }
    } catch (const UserError& error) {
      log::warning("{}: a stored trace no longer applies: {}", field.task.name, error.what());
    }
  }
  return finalists;
}

}  // namespace

Seconds race_time(double default_us, size_t rivals) {
  const Seconds wanted =
      Microseconds(default_us) * rounds_in_race * static_cast<double>(1 + rivals);
  // A default with no rival is run only for a steadier time, which a slow one has already.
  if (rivals == 0) {
    return wanted < shortest_race ? shortest_race : Seconds::zero();
  }
  return std::max(shortest_race, wanted);
}

Verdict race_finalists(const Field& field, Workshop& workshop, Worker& worker,
                       const Deadline& deadline) {
  const std::vector<Proposal> finalists = finalists_of(field);
  Programs compiled = workshop.make_again(finalists, deadline);
  // A finalist from the log has not been checked by this run.
  const auto is_right = [&](const Program& program) {
    try {
      return std::holds_alternative<Timing>(
          worker.trial(field.problem, program, {.give_up_above = 0}));
    } catch (const TooLarge&) {
      return false;
    }
  };
  std::vector<const Proposal*> runners{&field.standard};
  std::vector<Program> programs{field.problem.yardstick};
  for (size_t i = 0; i < finalists.size(); ++i) {
    if (std::optional<Program>& program = compiled[i]; program && is_right(*program)) {
      runners.push_back(&finalists[i]);
      programs.push_back(*std::move(program));
    }
  }
  const Seconds duration = race_time(field.default_us, runners.size() - 1);
  if (duration == Seconds::zero()) {
    return {field.standard, field.default_us};
  }
  const std::vector<Standing> standings = worker.race(field.problem, programs, duration);
  std::vector<Standing> priced = standings;
  for (size_t i = 0; i < programs.size(); ++i) {
    for (double* ratio : {&priced[i].ratio, &priced[i].ratio_high}) {
      *ratio = with_price_of_memory(*ratio, programs[i], programs.front());
    }
  }
  const size_t winner = clear_winner(priced);
  return {*runners[winner], standings.front().median_us, standings[winner].ratio};
}

size_t clear_winner(std::span<const Standing> standings) {
  size_t winner = 0;
  for (size_t i = 1; i < standings.size(); ++i) {
    if (standings[i].ratio_high < 1 && standings[i].ratio < standings[winner].ratio) {
      winner = i;
    }
  }
  return winner;
}

}  // namespace whet
