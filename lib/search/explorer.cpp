#include "explorer.h"

#include <algorithm>
#include <numeric>

#include <tbb/parallel_for.h>

#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

constexpr size_t elite_size = 12;
/// Mutations that the cost model sees for each that is tried.
constexpr size_t oversampling = 12;
/// Samples in a row that bring nothing new before the space counts as exhausted.
constexpr int patience = 48;

Hash hash_of(const Trace& trace) {
  return Hash::of(to_string(trace));
}

template <typename Container>
const auto& any_of(const Container& container, Random& random) {
  return *std::next(container.begin(), random.below(std::ssize(container)));
}

}  // namespace

Explorer::Explorer(const Workload& workload, const TuneOptions& options, uint64_t seed)
    : workload_(workload), options_(options), random_(seed) {}

void Explorer::learn(const Trace& trace, std::optional<double> ratio) {
  seen_.insert(hash_of(trace));
  if (!ratio) {
    return;
  }
  model_.learn(trace.decisions, *ratio);
  polished_ = polished_ && *ratio >= elite_.begin()->first;
  elite_.emplace(*ratio, trace.decisions);
  if (elite_.size() > elite_size) {
    elite_.erase(std::prev(elite_.end()));
  }
}

void Explorer::seed_forks(const Proposal& standard) {
  for (const auto& [name, options] : standard.choices) {
    options_seen_[name].insert(options.begin(), options.end());
    for (auto option = options.rbegin(); options.size() <= 3 && option != options.rend();
         ++option) {
      if (*option != standard.trace.decisions.at(name) && !name.starts_with("anchor.")) {
        seeds_.push_back({{name, *option}});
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
    // Some of each batch is left to chance, and half while there is little to go on.
    offer_mutations(count - (count / (model_.is_ready() ? 8 : 2)), offers);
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
    return propose(workload_, options_.target, wanted, random);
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
  const Proposal best = propose(workload_, options_.target, elite_.begin()->second);
  std::multimap<int64_t, Decisions> neighbours;
  for (const auto& [name, options] : best.choices) {
    const auto current = std::ranges::find(options, best.trace.decisions.at(name));
    for (auto option = options.begin(); option != options.end(); ++option) {
      neighbours.emplace(std::abs(option - current), best.trace.decisions)->second[name] = *option;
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
  std::vector<Decisions> pool(oversampling * count);
  std::ranges::generate(pool, [&] { return mutation(); });
  std::vector<size_t> order(pool.size());
  std::iota(order.begin(), order.end(), 0);
  if (options_.strategy == Strategy::Learned && model_.is_ready()) {
    const std::vector<float> scores = model_.predict(pool);
    // The first few keep their places, so that the model's blind spots are visited too.
    std::ranges::stable_sort(order.begin() + static_cast<int64_t>(count / 4), order.end(), {},
                             [&](size_t i) { return scores[i]; });
  }
  std::deque<Decisions> queue;
  for (const size_t i : order) {
    queue.push_back(std::move(pool[i]));
  }
  offer_from(queue, count, offers);
}

/// One of the best traces with a few decisions changed: to another option, to that of another good
/// trace, or back to what the formula suggests beside the rest.
Decisions Explorer::mutation() {
  const int64_t rank =
      std::min(random_.below(std::ssize(elite_)), random_.below(std::ssize(elite_)));
  Decisions decisions = std::next(elite_.begin(), random_.chance(0.3) ? 0 : rank)->second;
  do {
    const std::string name =
        decisions.empty() ? any_of(options_seen_, random_).first : any_of(decisions, random_).first;
    const Decisions& mate = any_of(elite_, random_).second;
    if (random_.chance(0.15) || !options_seen_.contains(name)) {
      decisions.erase(name);
    } else if (random_.chance(0.2) && mate.contains(name)) {
      decisions[name] = mate.at(name);
    } else {
      decisions[name] = any_of(options_seen_.at(name), random_);
    }
  } while (random_.chance(0.55));
  return decisions;
}

}  // namespace whet
