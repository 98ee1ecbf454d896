#include "whet/database/lookup.h"

#include <algorithm>
#include <unordered_set>

#include "ranking.h"
#include "similarity.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Records runnable(Records records, const Target& target) {
  std::erase_if(records, [&](const Record* record) { return !runs_on(*record, target); });
  return records;
}

/// What a record may share with `target`, in order of preference.
std::vector<Candidate> levels_of(const Target& target) {
  std::vector<Candidate> levels;
  if (!target.model.empty()) {
    levels.push_back({nullptr, Match::Model, target.model});
  }
  for (const std::string& key : target.keys) {
    levels.push_back({nullptr, Match::Key, key});
  }
  return levels;
}

bool shares(const Target& target, const Candidate& level) {
  return level.match == Match::Model ? target.model == level.label
                                     : std::ranges::count(target.keys, level.label) > 0;
}

/// The record sets that may hold good traces for `workload`, the most alike first.
std::vector<const Records*> relatives(const Database& database, const WorkloadKey& workload) {
  std::vector<const Records*> sets{&database.records_of(workload.structure, Equality::Structure),
                                   &database.records_of(workload.anchor, Equality::Anchor)};
  for (const Neighbour& neighbour : neighbours(database, workload)) {
    if (neighbour.differs_only_in_numbers()) {
      sets.push_back(&database.records_of(neighbour.structure, Equality::Structure));
    }
  }
  return sets;
}

}  // namespace

std::string_view to_string(Match match) {
  switch (match) {
    case Match::Model: return "model";
    case Match::Key: return "key";
    case Match::None: return "none";
  }
  throw InternalError("unknown match");
}

std::vector<Candidate> look_up(const Database& database, const WorkloadHashes& workload,
                               Equality equality, const Target& target) {
  const Records usable = runnable(database.records_of(workload.under(equality), equality), target);
  std::vector<Candidate> candidates;
  std::unordered_set<std::string_view> seen;
  for (const bool emulated : {false, true}) {
    for (const Candidate& level : levels_of(target)) {
      Records matching = usable;
      std::erase_if(matching, [&](const Record* record) {
        return record->emulated != emulated || record->target->threads != target.threads ||
               !shares(*record->target, level);
      });
      for (const Records& machine : rank_by_machine(matching, target, workload.structure)) {
        for (const Record* record : machine) {
          if (seen.insert(record->trace).second) {
            candidates.push_back({record, level.match, level.label});
          }
        }
      }
    }
  }
  return candidates;
}

Records history(const Database& database, const WorkloadHashes& workload, Equality equality,
                const Target& target, bool emulated) {
  Records trials;
  for (const Records& group :
       group_by_target(database.records_of(workload.under(equality), equality))) {
    if (group.front()->emulated == emulated && same_machine(*group.front()->target, target)) {
      trials.insert(trials.end(), group.begin(), group.end());
    }
  }
  std::ranges::sort(trials, [](const Record* one, const Record* other) {
    return one->date != other->date ? one->date < other->date : precedes(*one, *other);
  });
  return trials;
}

Records seeds(const Database& database, const WorkloadKey& workload, const Target& target,
              size_t limit) {
  std::vector<Records> rankings;
  size_t longest = 0;
  for (const Records* records : relatives(database, workload)) {
    if (rankings.size() >= limit) {
      break;
    }
    for (Records& ranked :
         rank_by_machine(runnable(*records, target), target, workload.structure)) {
      longest = std::max(longest, ranked.size());
      rankings.push_back(std::move(ranked));
    }
  }
  // Every ranking's winner goes before any runner-up, which tends to resemble its winner.
  Records chosen;
  std::unordered_set<std::string_view> seen;
  for (size_t place = 0; place < longest && chosen.size() < limit; ++place) {
    for (const Records& ranked : rankings) {
      if (place < ranked.size() && seen.insert(ranked[place]->trace).second) {
        chosen.push_back(ranked[place]);
      }
    }
  }
  chosen.resize(std::min(chosen.size(), limit));
  return chosen;
}

Date date_of_verdict(const Database& database, const WorkloadHashes& workload, Equality equality,
                     const Target& target) {
  Date date = current_date();
  for (const bool emulated : {false, true}) {
    for (const Record* record : history(database, workload, equality, target, emulated)) {
      date = std::max(date, record->date + Date::duration(1));
    }
  }
  return date;
}

}  // namespace whet
