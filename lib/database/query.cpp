#include "whet/database/query.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ranking.h"
#include "whet/database/lookup.h"

namespace whet {
namespace {

bool has_prefix(const WorkloadHashes& workload, std::string_view prefix) {
  return std::ranges::any_of(equalities, [&](Equality equality) {
    return workload.under(equality).hex().starts_with(prefix);
  });
}

/// One of each that the query's equality tells apart.
std::vector<WorkloadHashes> select_workloads(const Database& database, const Query& query) {
  std::vector<WorkloadHashes> workloads;
  if (query.workloads) {
    workloads = *query.workloads;
  } else {
    std::set<WorkloadHashes> distinct;
    for (const Record& record : database.records()) {
      distinct.insert(record.workload);
    }
    workloads.assign(distinct.begin(), distinct.end());
  }
  std::unordered_set<Hash> seen;
  std::erase_if(workloads, [&](const WorkloadHashes& workload) {
    return !has_prefix(workload, query.hash_prefix) ||
           !seen.insert(workload.under(query.equality)).second;
  });
  return workloads;
}

const Records& records_of(const Database& database, const WorkloadHashes& workload,
                          const Query& query) {
  return database.records_of(workload.under(query.equality), query.equality);
}

std::vector<Records> select_targets(const Records& records, const Query& query) {
  std::vector<Records> groups = group_by_target(records);
  std::erase_if(groups, [&](const Records& group) {
    const Target& target = *group.front()->target;
    return (query.threads && *query.threads != target.threads) ||
           (query.target && !same_machine(*query.target, target));
  });
  return groups;
}

Records first_level(const std::vector<Candidate>& candidates) {
  Records records;
  for (const Candidate& candidate : candidates) {
    if (candidate.match == candidates.front().match &&
        candidate.label == candidates.front().label) {
      records.push_back(candidate.record);
    }
  }
  return records;
}

}  // namespace

std::vector<Records> find_best(const Database& database, const Query& query) {
  std::vector<Records> rankings;
  for (const WorkloadHashes& workload : select_workloads(database, query)) {
    if (query.target) {
      rankings.push_back(first_level(look_up(database, workload, query.equality, *query.target)));
      continue;
    }
    for (Records& group : select_targets(records_of(database, workload, query), query)) {
      rankings.push_back(rank(std::move(group)));
    }
  }
  std::erase(rankings, Records());
  return rankings;
}

std::vector<Records> find_failed(const Database& database, const Query& query) {
  std::vector<Records> groups;
  for (const WorkloadHashes& workload : select_workloads(database, query)) {
    for (Records& group : select_targets(records_of(database, workload, query), query)) {
      std::erase_if(group, [](const Record* record) { return !record->failure; });
      std::ranges::sort(group, {}, &Record::date);
      groups.push_back(std::move(group));
    }
  }
  std::erase(groups, Records());
  return groups;
}

std::vector<TargetSummary> summarize(const Database& database, const Query& query) {
  Records selected;
  for (const WorkloadHashes& workload : select_workloads(database, query)) {
    const Records& records = records_of(database, workload, query);
    selected.insert(selected.end(), records.begin(), records.end());
  }
  std::vector<TargetSummary> summaries;
  for (const Records& group : select_targets(selected, query)) {
    summaries.push_back({
        .target = *group.front()->target,
        .emulated = group.front()->emulated,
        .workloads = count_workloads(group),
        .records = std::ssize(group),
        .confirmed = std::ranges::count_if(group, &Record::confirmed),
        .failed =
            std::ranges::count_if(group, [](const Record* r) { return r->failure.has_value(); }),
        .latest = std::ranges::max(group, {}, &Record::date)->date,
    });
  }
  return summaries;
}

int64_t count_workloads(const Records& records) {
  std::unordered_set<Hash> structures;
  for (const Record* record : records) {
    structures.insert(record->workload.structure);
  }
  return std::ssize(structures);
}

}  // namespace whet
