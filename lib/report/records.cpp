#include "whet/report/records.h"

#include <fmt/core.h>

#include "whet/report/units.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// "i32[8,4]" of "stage0: i32[8,4] = ...".
std::string type_in(const std::string& line) {
  constexpr size_t longest = 40;
  const std::vector<std::string> words = split(line, " ");
  return words.size() < 2 ? "?" : words[1].substr(0, longest);
}

std::string name_of(const Database& database, const Record& record, const WorkloadNames& names) {
  if (const auto task = names.tasks.find(record.workload.under(names.equality));
      task != names.tasks.end()) {
    return task->second;
  }
  const auto text = database.texts().find(record.workload.structure);
  if (text == database.texts().end()) {
    return "?";
  }
  std::vector<std::string> lines = split(text->second, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(' '); });
  return lines.empty() ? "?" : type_in(lines.front()) + " -> " + type_in(lines.back());
}

std::string day_of(Date date) {
  const std::string text = format_date(date);
  return text.substr(0, text.find('T'));
}

/// Every row starts with the record's workload and target.
template <typename Cells>
Table table_of(const Database& database, const Records& records, const WorkloadNames& names,
               const std::vector<Column>& columns, Cells cells_of) {
  Table table{{{"workload"}, {"task"}, {"target"}}, {}};
  table.columns.insert(table.columns.end(), columns.begin(), columns.end());
  for (const Record* record : records) {
    std::vector<std::string> row = cells_of(*record);
    row.insert(row.begin(),
               {abbreviate(record->workload.under(names.equality)),
                name_of(database, *record, names), name_of(*record->target, record->emulated)});
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace

std::string name_of(const Target& target, bool emulated) {
  return fmt::format("{}{}{}", short_name(target),
                     target.threads == 1 ? "" : fmt::format(", {} threads", target.threads),
                     emulated ? ", emulated" : "");
}

Table record_table(const Database& database, const Records& records, const WorkloadNames& names) {
  const std::vector<Column> columns{
      {"time", Align::Right}, {"speed-up", Align::Right}, {"confirmed"}, {"intrinsics"}};
  return table_of(database, records, names, columns, [](const Record& record) {
    return std::vector{format_latency(record.latency_us), format_number(1 / record.ratio) + "x",
                       record.confirmed ? day_of(record.date) : "", join(record.intrinsics, ", ")};
  });
}

Table failure_table(const Database& database, const Records& records, const WorkloadNames& names) {
  const std::vector<Column> columns{{"date"}, {"cause"}, {"message"}};
  return table_of(database, records, names, columns, [](const Record& record) {
    const Failure failure = record.failure.value_or(Failure{});
    return std::vector{day_of(record.date), failure.cause, failure.message};
  });
}

Table summary_table(std::span<const TargetSummary> summaries) {
  Table table{{{"target"},
               {"CPU"},
               {"keys"},
               {"workloads", Align::Right},
               {"records", Align::Right},
               {"confirmed", Align::Right},
               {"failed", Align::Right},
               {"latest"}},
              {}};
  for (const TargetSummary& summary : summaries) {
    table.rows.push_back({name_of(summary.target, summary.emulated), summary.target.cpu,
                          join(summary.target.keys, ","), std::to_string(summary.workloads),
                          std::to_string(summary.records), std::to_string(summary.confirmed),
                          std::to_string(summary.failed), day_of(summary.latest)});
  }
  return table;
}

}  // namespace whet
