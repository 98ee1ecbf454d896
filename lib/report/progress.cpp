#include "whet/report/progress.h"

#include <algorithm>

#include <fmt/format.h>

#include "whet/report/table.h"
#include "whet/report/units.h"
#include "whet/support/text.h"

namespace whet {
namespace {

constexpr std::string_view green = "32";
constexpr std::string_view faint = "2";

double weight_of(const TaskProgress& task) {
  return task.runs() * task.best_us;
}

std::string clock_of(const Progress& progress, std::optional<double> share) {
  std::string spent = format_duration(progress.seconds);
  if (!share || *share == 0) {
    return spent;
  }
  return fmt::format("{}, {} left", spent, format_duration(progress.seconds * (1 / *share - 1)));
}

std::string trials_of(const Progress& progress) {
  const double rate = static_cast<double>(progress.trials) / std::max(progress.seconds, 1e-3);
  return fmt::format("{} ({:.{}f}/s){}", format_count(progress.trials, "trial"), rate,
                     rate < 10 ? 1 : 0,
                     progress.failed > 0 ? fmt::format(", {} failed", progress.failed) : "");
}

/// The sums mean little until every task is in them.
std::string totals_of(const Progress& progress) {
  double before = 0;
  double after = 0;
  size_t timed = 0;
  for (const TaskProgress& task : progress.tasks) {
    before += task.runs() * task.default_us;
    after += weight_of(task);
    timed += task.is_measured() ? 1 : 0;
  }
  return timed < progress.tasks.size()
             ? fmt::format("{} of {} tasks timed", timed, progress.tasks.size())
             : fmt::format("sum {}, from {}", format_latency(after), format_latency(before));
}

std::string bar_of(const Progress& progress, int width) {
  constexpr int clock_width = 26;
  const std::optional<double> share = progress.share_spent;
  if (!share) {
    return clock_of(progress, share) + ", until it converges or you press Ctrl-C";
  }
  const int length = std::clamp(width - clock_width, 4, 50);
  return fmt::format("[{:<{}}] {:3.0f}%  {}",
                     std::string(static_cast<size_t>(*share * length), '='), length, 100 * *share,
                     clock_of(progress, share));
}

/// Those that take the most time, in the model's order.
std::vector<const TaskProgress*> slowest(const Progress& progress, size_t count) {
  std::vector<const TaskProgress*> tasks;
  tasks.reserve(progress.tasks.size());
  for (const TaskProgress& task : progress.tasks) {
    tasks.push_back(&task);
  }
  // By the default's time, which hardly changes, so that rows keep their places.
  std::ranges::stable_sort(tasks, std::greater(), [](const TaskProgress* task) {
    return task->runs() * task->default_us;
  });
  tasks.resize(std::min(count, tasks.size()));
  std::ranges::sort(tasks);
  return tasks;
}

Table table_of(std::span<const TaskProgress* const> tasks, int width) {
  constexpr int column_width = 10;
  constexpr int shortest_name = 14;
  const int numbers = std::clamp((width - shortest_name) / column_width, 1, 4);
  // A narrow screen loses the last columns.
  Table table{{{"task"},
               {"    best", Align::Right},
               {"speed-up", Align::Right},
               {" default", Align::Right},
               {"trials", Align::Right}}};
  table.columns.resize(1 + numbers);
  for (const TaskProgress* task : tasks) {
    const bool timed = task->is_measured();
    table.rows.push_back({shorten(task->task->name, std::max(4, width - (numbers * column_width))),
                          timed ? format_latency(task->best_us) : "-",
                          timed ? format_speed_up(task->default_us / task->best_us) : "-",
                          timed ? format_latency(task->default_us) : "-",
                          std::to_string(task->trials)});
    table.rows.back().resize(table.columns.size());
  }
  return table;
}

}  // namespace

std::string progress_line(const Progress& progress) {
  return fmt::format("{}: {}; {}", clock_of(progress, progress.share_spent), trials_of(progress),
                     totals_of(progress));
}

std::vector<std::string> progress_view(const Progress& progress, const Screen& screen) {
  const int width = std::max(1, screen.columns - 1);
  const size_t height = std::max(1, screen.rows / 2);
  std::vector<std::string> lines;
  const auto add = [&](const std::string& text, std::string_view style = "") {
    const std::string line = shorten(text, width);
    lines.push_back(screen.colour && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, line)
                                                    : line);
  };
  add(bar_of(progress, width), green);
  add(fmt::format("{}; {}", trials_of(progress), totals_of(progress)));

  // Beside the tasks there is a heading, and perhaps a count of those left out.
  if (height > lines.size() + 2) {
    const size_t room = height - lines.size() - 1;
    const auto tasks = slowest(progress, progress.tasks.size() <= room ? room : room - 1);
    const std::vector<std::string> rows = split(to_string(table_of(tasks, width)), "\n");
    for (size_t i = 0; i < rows.size(); ++i) {
      add(rows[i], i == 0 ? faint : "");
    }
    if (tasks.size() < progress.tasks.size()) {
      add(fmt::format("and {} more", progress.tasks.size() - tasks.size()), faint);
    }
  }
  lines.resize(std::min(lines.size(), height));
  return lines;
}

}  // namespace whet
