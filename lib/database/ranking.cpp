#include "ranking.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace whet {
namespace {

Target machine_of(Target target) {
  if (!target.model.empty()) {
    target.keys.clear();
  }
  return target;
}

auto distance(const Target& from, const Target& to) {
  const size_t features =
      missing_features(from, to.features).size() + missing_features(to, from.features).size();
  return std::tuple(features, from.cpu != to.cpu, from.threads != to.threads,
                    !same_machine(from, to));
}

void drop_failures(Records& records) {
  std::unordered_map<std::string_view, Date> last_failure;
  for (const Record* record : records) {
    if (record->failure) {
      Date& last = last_failure[record->trace];
      last = std::max(last, record->date);
    }
  }
  std::erase_if(records, [&](const Record* record) {
    const auto failed = last_failure.find(record->trace);
    return failed != last_failure.end() && failed->second >= record->date;
  });
}

}  // namespace

Records rank(Records records, const std::optional<Hash>& preferred) {
  drop_failures(records);
  const auto merit = [&](const Record* record) {
    const auto recency = record->confirmed ? record->date.time_since_epoch().count() : 0;
    return std::tuple(!record->confirmed, record->workload.structure != preferred, -recency,
                      record->ratio, record->latency_us);
  };
  std::ranges::sort(records, [&](const Record* one, const Record* other) {
    return merit(one) != merit(other) ? merit(one) < merit(other) : precedes(*one, *other);
  });

  std::unordered_set<std::string_view> seen(records.size());
  std::erase_if(records, [&](const Record* record) { return !seen.insert(record->trace).second; });
  return records;
}

std::vector<Records> group_by_target(const Records& records) {
  // Addresses are much quicker to compare than targets, and most equal targets share theirs.
  std::map<std::pair<bool, const Target*>, Records> by_address;
  for (const Record* record : records) {
    by_address[{record->emulated, record->target.get()}].push_back(record);
  }
  std::map<std::tuple<bool, const Target&>, Records> by_value;
  for (const auto& [key, members] : by_address) {
    Records& group = by_value[{key.first, *key.second}];
    group.insert(group.end(), members.begin(), members.end());
  }
  std::vector<Records> groups;
  groups.reserve(by_value.size());
  for (auto& [key, group] : by_value) {
    groups.push_back(std::move(group));
  }
  return groups;
}

bool same_machine(const Target& one, const Target& other) {
  return one.model == other.model && machine_of(one) == machine_of(other);
}

std::vector<Records> rank_by_machine(const Records& records, const Target& target,
                                     const Hash& preferred) {
  std::map<std::tuple<bool, decltype(distance(target, target)), Target>, Records> machines;
  for (const Records& group : group_by_target(records)) {
    const Record& first = *group.front();
    Records& machine =
        machines[{first.emulated, distance(*first.target, target), machine_of(*first.target)}];
    machine.insert(machine.end(), group.begin(), group.end());
  }
  std::vector<Records> ranked;
  for (auto& [key, machine] : machines) {
    if (Records best = rank(std::move(machine), preferred); !best.empty()) {
      ranked.push_back(std::move(best));
    }
  }
  return ranked;
}

bool runs_on(const Record& record, const Target& target) {
  return record.target->architecture() == target.architecture() &&
         std::ranges::includes(target.features, record.required);
}

bool precedes(const Record& one, const Record& other) {
  if (one.workload != other.workload) {
    return one.workload < other.workload;
  }
  if (one.target != other.target && *one.target != *other.target) {
    return *one.target < *other.target;
  }
  const auto rest = [](const Record& record) {
    return std::tie(record.date, record.confirmed, record.emulated, record.latency_us, record.ratio,
                    record.elapsed_s, record.trace, record.required, record.intrinsics,
                    record.failure);
  };
  return rest(one) < rest(other);
}

}  // namespace whet
