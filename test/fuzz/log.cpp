// Tuning logs: reading, look-up, queries and merging.
#include <array>

#include "fuzz.h"
#include "whet/database/lookup.h"
#include "whet/database/merge.h"
#include "whet/database/query.h"
#include "whet/support/error.h"
#include "whet/support/file.h"

namespace whet {
namespace {

void look_up_workload_of(const Record& record, const Database& database) {
  static const Target other_machine = parse_target("x86-64-v3");
  const auto& [structure, exact, anchor] = record.workload;
  const auto text = database.texts().find(structure);
  // Under other hashes the workload is a miss, which makes look-up compare texts.
  const WorkloadKey similar{text != database.texts().end() ? text->second : "", exact};
  for (const Target& target : {*record.target, other_machine}) {
    for (const Equality equality : equalities) {
      for (const Candidate& candidate : look_up(database, record.workload, equality, target)) {
        ensure(!candidate.record->failure, "look-up returned a failed trial");
      }
      explain_miss(database, similar, equality, target);
    }
    seeds(database, similar, target, 4);
    date_of_verdict(database, record.workload, Equality::Structure, target);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  const std::array log{folder / "log.jsonl"};
  write_file(log.front(), input);

  const Database database(log);
  find_best(database, {});
  find_failed(database, {});
  summarize(database, {});
  if (database.records().empty()) {
    return;
  }
  look_up_workload_of(database.records().back(), database);

  const MergeCounts counts = merge_logs(log, log.front());
  ensure(std::ssize(Database(log).records()) == counts.kept, "merging lost a record");
}

}  // namespace whet
