#include "whet/database/database.h"

#include "reader.h"

namespace whet {

Database::Database(std::span<const std::filesystem::path> logs) {
  LineParser parser;
  for (const std::filesystem::path& path : logs) {
    read_log(path, parser, [&](Line line, std::string_view /*text*/) {
      if (auto* record = std::get_if<Record>(&line.content)) {
        add(std::move(*record));
      } else if (const auto* workload = std::get_if<WorkloadKey>(&line.content)) {
        add(*workload);
      }
    });
  }
}

void Database::add(const WorkloadKey& workload) {
  texts_.try_emplace(workload.structure, workload.text);
}

const Record& Database::add(Record record) {
  const Record& stored = records_.emplace_back(std::move(record));
  for (const Equality equality : equalities) {
    indexes_[static_cast<size_t>(equality)][stored.workload.under(equality)].push_back(&stored);
  }
  return stored;
}

const Records& Database::records_of(const Hash& hash, Equality equality) const {
  static const Records none;
  const auto& index = indexes_[static_cast<size_t>(equality)];
  const auto found = index.find(hash);
  return found == index.end() ? none : found->second;
}

}  // namespace whet
