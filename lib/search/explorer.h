#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "whet/plan/outline.h"
#include "whet/search/space.h"
#include "whet/search/tuner.h"

namespace whet {

/// Decides what one task tries next. It never offers the same trace twice.
class Explorer {
 public:
  Explorer(const Assignment& assignment, const TuneOptions& options, uint64_t seed);

  /// A trace that is not to be offered, with its time relative to the default's if that is known.
  void learn(const Trace& trace, std::optional<double> ratio);
  /// Offers the other ways at each fork of the default, where the formula decides the rest anew.
  void seed_forks(const Proposal& standard);
  /// Decisions from elsewhere, to be offered before all so far.
  void seed(Decisions decisions) { seeds_.push_front(std::move(decisions)); }
  bool has_seeds() const { return !seeds_.empty(); }

  /// Up to `count`; none once the space seems exhausted. While `polishing`, they are the untried
  /// neighbours of the best, as long as there are any.
  std::vector<Proposal> offer(size_t count, bool polishing);
  /// Whether every change of one decision of the best has been offered.
  bool is_polished() const { return polished_; }

 private:
  std::optional<Proposal> proposal_for(const Decisions& wanted, Random* random) const;
  void accept(std::optional<Proposal> proposal, std::vector<Proposal>& offers);
  /// Takes from the front of the queue until there are `count` offers.
  void offer_from(std::deque<Decisions>& queue, size_t count, std::vector<Proposal>& offers);
  void offer_neighbours(size_t count, std::vector<Proposal>& offers);
  void offer_mutations(size_t count, std::vector<Proposal>& offers);
  Decisions mutation();

  const Assignment& assignment_;
  const TuneOptions& options_;
  Random random_;
  size_t examples_ = 0;  ///< Traces whose time is known.
  std::deque<Decisions> seeds_;
  std::unordered_set<Hash> seen_;    ///< Traces.
  std::unordered_set<Hash> wanted_;  ///< Decisions that the rules were run on.
  std::multimap<double, Decisions> elite_;
  std::map<std::string, std::set<int64_t>> options_seen_;
  bool polished_ = false;
};

}  // namespace whet
