// Why look-up finds nothing. It follows look_up(), and names the step that left no record.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ranking.h"
#include "similarity.h"
#include "whet/database/lookup.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// The distinct descriptions of `records`, or the first few of them.
template <typename Describe>
std::string list(const Records& records, Describe describe) {
  constexpr size_t most = 4;
  std::set<std::string> distinct;
  for (const Record* record : records) {
    distinct.insert(describe(*record));
  }
  std::vector<std::string> shown(distinct.begin(), distinct.end());
  if (shown.size() > most) {
    shown.resize(most);
    shown.emplace_back("others");
  }
  return join(shown, " and ");
}

std::string labels_of(const Target& target) {
  return fmt::format("{}keys '{}'", target.model.empty() ? "" : "model '" + target.model + "', ",
                     join(target.keys, ","));
}

/// Keeps the records that pass, unless that would leave none. Returns whether any passed.
template <typename Test>
bool narrow(Records& records, Test passes) {
  const auto fails = [&](const Record* record) { return !passes(*record); };
  if (std::ranges::all_of(records, fails)) {
    return false;
  }
  std::erase_if(records, fails);
  return true;
}

std::string explain_unusable(Records records, const Target& target) {
  const auto architecture = [](const Record& record) { return record.target->architecture(); };
  if (!narrow(records, [&](const Record& r) { return architecture(r) == target.architecture(); })) {
    return fmt::format("it was tuned only for {}, not for {}", list(records, architecture),
                       target.architecture());
  }
  Records successes;
  for (const Records& machine : rank_by_machine(records, target, {})) {
    successes.insert(successes.end(), machine.begin(), machine.end());
  }
  if (successes.empty()) {
    narrow(records, [](const Record& r) { return r.failure.has_value(); });
    return "all its traces failed: " +
           list(records, [](const Record& r) { return r.failure.value_or(Failure{}).cause; });
  }
  if (!narrow(successes, [&](const Record& r) { return runs_on(r, target); })) {
    const Record* nearest = std::ranges::min(successes, {}, [&](const Record* record) {
      return missing_features(target, record->required).size();
    });
    return fmt::format("its records need {}, which the target lacks",
                       to_string(missing_features(target, nearest->required)));
  }
  if (!narrow(successes, [&](const Record& r) { return r.target->threads == target.threads; })) {
    return fmt::format(
        "it was tuned with --threads {}, not {}",
        list(successes, [](const Record& r) { return std::to_string(r.target->threads); }),
        target.threads);
  }
  return fmt::format(
      "the target ({}) shares no model or key with its records {}", labels_of(target),
      list(successes, [](const Record& r) { return "(" + labels_of(*r.target) + ")"; }));
}

std::string explain_absent(const Database& database, const WorkloadKey& workload) {
  if (database.records().empty()) {
    return "there are no records";
  }
  if (!database.records_of(workload.structure, Equality::Structure).empty()) {
    return "it was tuned with other constants, which --equality structure accepts";
  }
  std::string reason = "it is not in the logs";
  if (const std::vector<Neighbour> near = neighbours(database, workload); !near.empty()) {
    const Hash& nearest = near.front().structure;
    reason += fmt::format("; in the nearest workload, {}, {}", abbreviate(nearest),
                          first_difference(database.texts().at(nearest), workload.text));
  }
  if (!database.records_of(workload.anchor, Equality::Anchor).empty()) {
    reason += "; it was tuned with another epilogue, which --equality anchor accepts";
  }
  return reason;
}

}  // namespace

std::string explain_miss(const Database& database, const WorkloadKey& workload, Equality equality,
                         const Target& target) {
  const Records& records = database.records_of(hashes_of(workload).under(equality), equality);
  return records.empty() ? explain_absent(database, workload) : explain_unusable(records, target);
}

}  // namespace whet
