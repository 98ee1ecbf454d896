#include "explorer.h"

#include <algorithm>

#include <tbb/parallel_for.h>

#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

// None of these numbers has a derivation. They are empirical.

/// How many of the best traces are kept to be mutated.
constexpr size_t elite_size = 12;
/// Mutations that are drawn for each that is wanted, since many have been offered before.
constexpr size_t oversampling = 12;
/// Samples in a row that bring nothing new before the space counts as exhausted.
constexpr int patience = 48;
/// A choice among so few options is a fork: each of its ways is tried before any mutation.
constexpr size_t most_ways_of_fork = 3;

/// One offer in so many is left to chance: once there are enough examples to mutate, and before.
constexpr size_t offers_per_sample = 8;
constexpr size_t early_offers_per_sample = 2;
constexpr size_t enough_examples = 16;

/// That a mutation starts from the best trace, rather than from one that is drawn by rank.
constexpr double chance_of_best_parent = 0.3;
/// That a decision is left to the formula again.
constexpr double chance_of_reset = 0.15;
/// That it is otherwise taken from another good trace.
constexpr double chance_of_crossover = 0.2;
/// That a mutation goes on to change one more decision.
constexpr double chance_of_further_change = 0.55;

Hash hash_of(const Trace& trace) {
  return Hash::of(to_string(trace));
}

template <typename Container>
const auto& draw_from(const Container& container, Random& random) {
  return *std::next(container.begin(), random.below(std::ssize(container)));
}

}  // namespace

Explorer::Explorer(const Assignment& assignment, const TuneOptions& options, uint64_t seed)
    : assignment_(assignment), options_(options), random_(seed) {}

void Explorer::learn(const Trace& trace, std::optional<double> ratio) {
  seen_.insert(hash_of(trace));
  if (!ratio) {
    return;
  }
  ++examples_;
  polished_ = polished_ && *ratio >= elite_.begin()->first;
  elite_.emplace(*ratio, trace.decisions);
  if (elite_.size() > elite_size) {
    elite_.erase(std::prev(elite_.end()));
  }
}

void Explorer::seed_forks(const Proposal& standard) {
  for (const Choice& choice : standard.choices) {
    const std::vector<int64_t>& options = choice.options;
    options_seen_[choice.name].insert(options.begin(), options.end());
    if (options.size() > most_ways_of_fork || choice.is_auxiliary) {
      continue;
    }
    for (auto option = options.rbegin(); option != options.rend(); ++option) {
      if (*option != standard.trace.decisions.at(choice.name)) {
        seeds_.push_back({{choice.name, *option}});
      }
    }
  }
}

std::vector<Proposal> Explorer::offer(size_t count, bool polishing) {
  std::vector<Proposal> offers;
  if (options_.strategy != Strategy::Random) {
    offer_from(seeds_, count, offers);
    if (polishing) {
      offer_neighbours(count, offers);
    }
    const size_t samples =
        count / (examples_ >= enough_examples ? offers_per_sample : early_offers_per_sample);
    offer_mutations(count - samples, offers);
  }
  for (int misses = 0; offers.size() < count && misses < patience;) {
    const size_t before = offers.size();
    accept(proposal_for({}, &random_), offers);
    misses = offers.size() == before ? misses + 1 : 0;
  }
  if (offers.empty()) {
    offer_neighbours(count, offers);
  }
  return offers;
}

std::optional<Proposal> Explorer::proposal_for(const Decisions& wanted, Random* random) const {
  try {
    return propose(assignment_, options_.target, wanted, random);
  } catch (const UserError& error) {
    log::detail("a candidate was dropped: {}", error.what());
    return std::nullopt;
  }
}

void Explorer::accept(std::optional<Proposal> proposal, std::vector<Proposal>& offers) {
  if (!proposal) {
    return;
  }
  for (const Choice& choice : proposal->choices) {
    options_seen_[choice.name].insert(choice.options.begin(), choice.options.end());
  }
  wanted_.insert(hash_of({proposal->trace.decisions}));
  if (seen_.insert(hash_of(proposal->trace)).second) {
    offers.push_back(std::move(*proposal));
  }
}

void Explorer::offer_from(std::deque<Decisions>& queue, size_t count,
                          std::vector<Proposal>& offers) {
  while (!queue.empty() && offers.size() < count) {
    std::vector<Decisions> fresh;
    for (; !queue.empty() && offers.size() + fresh.size() < count; queue.pop_front()) {
      if (wanted_.insert(hash_of({queue.front()})).second) {
        fresh.push_back(std::move(queue.front()));
      }
    }
    std::vector<std::optional<Proposal>> proposals(fresh.size());
    tbb::parallel_for(size_t{0}, fresh.size(),
                      [&](size_t i) { proposals[i] = proposal_for(fresh[i], nullptr); });
    for (std::optional<Proposal>& proposal : proposals) {
      accept(std::move(proposal), offers);
    }
  }
}

/// Coordinate descent. The nearest options of all decisions go before farther ones.
void Explorer::offer_neighbours(size_t count, std::vector<Proposal>& offers) {
  if (polished_ || elite_.empty()) {
    return;
  }
  const Proposal best = propose(assignment_, options_.target, elite_.begin()->second);
  std::multimap<int64_t, Decisions> neighbours;
  for (const Choice& choice : best.choices) {
    const std::vector<int64_t>& options = choice.options;
    const auto current = std::ranges::find(options, best.trace.decisions.at(choice.name));
    for (auto option = options.begin(); option != options.end(); ++option) {
      Decisions neighbour = best.trace.decisions;
      neighbour[choice.name] = *option;
      neighbours.emplace(std::abs(option - current), std::move(neighbour));
    }
  }
  std::deque<Decisions> queue;
  for (auto& [distance, decisions] : neighbours) {
    queue.push_back(std::move(decisions));
  }
  offer_from(queue, count, offers);
  polished_ = queue.empty();
}

void Explorer::offer_mutations(size_t count, std::vector<Proposal>& offers) {
  if (elite_.empty() || options_seen_.empty() || offers.size() >= count) {
    return;
  }
  std::deque<Decisions> queue(oversampling * count);
  std::ranges::generate(queue, [&] { return mutation(); });
  offer_from(queue, count, offers);
}

/// One of the best traces with a few decisions changed: to another option, to that of another good
/// trace, or back to what the formula suggests beside the rest.
Decisions Explorer::mutation() {
  // The lesser of two draws favours the better traces.
  const int64_t rank =
      std::min(random_.below(std::ssize(elite_)), random_.below(std::ssize(elite_)));
  Decisions decisions =
      std::next(elite_.begin(), random_.chance(chance_of_best_parent) ? 0 : rank)->second;
  do {
    const std::string name = decisions.empty() ? draw_from(options_seen_, random_).first
                                               : draw_from(decisions, random_).first;
    const Decisions& mate = draw_from(elite_, random_).second;
    if (random_.chance(chance_of_reset) || !options_seen_.contains(name)) {
      decisions.erase(name);
    } else if (random_.chance(chance_of_crossover) && mate.contains(name)) {
      decisions[name] = mate.at(name);
    } else {
      decisions[name] = draw_from(options_seen_.at(name), random_);
    }
  } while (random_.chance(chance_of_further_change));
  return decisions;
}

}  // namespace whet
