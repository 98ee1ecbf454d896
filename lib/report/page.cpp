// The report's page: a function for each section.
#include <algorithm>

#include "markup.h"
#include "memory_section.h"
#include "plots.h"
#include "style.h"
#include "whet/deploy/runs.h"
#include "whet/report/report.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/support/text.h"

namespace whet::report {
namespace {

using Entry = Report::Entry;

/// How often a call of the model runs it.
double runs_of(const Entry& entry) {
  return static_cast<double>(entry.count) * entry.task->typical_repeats();
}

double total(const Entry& entry, double Entry::* time) {
  return runs_of(entry) * entry.*time;
}

double total(const Report& report, double Entry::* time) {
  double sum = 0;
  for (const Entry& entry : report.entries) {
    sum += total(entry, time);
  }
  return sum;
}

bool is_tuned(const Entry& entry) {
  return !entry.selection.is_default();
}

std::string label_of(const Entry& entry) {
  return entry.task->name + (entry.count > 1 ? fmt::format(" ×{}", entry.count) : "");
}

/// Those whose time is known, the slowest by default first.
std::vector<const Entry*> timed_entries(const Report& report) {
  std::vector<const Entry*> entries;
  for (const Entry& entry : report.entries) {
    if (entry.default_us > 0 && entry.tuned_us > 0) {
      entries.push_back(&entry);
    }
  }
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Entry* entry) { return total(*entry, &Entry::default_us); });
  return entries;
}

Markup section(std::string_view id, std::string_view heading, const Markup& content) {
  return html("<section id='{}'>\n<h2>{}</h2>\n{}</section>\n", id, heading, content);
}

Markup summary(const Report& report) {
  const bool has_sizes = !report.curve.empty();
  Report::Point whole{middle_run(report.model), total(report, &Entry::default_us),
                      total(report, &Entry::tuned_us)};
  if (report.whole) {
    whole = {whole.run, report.whole->default_us, report.whole->tuned_us};
  } else if (has_sizes) {
    whole = *std::ranges::find(report.curve, whole.run, &Report::Point::run);
  }
  const auto& [run, before, after] = whole;
  int64_t trials = 0;
  for (const Entry& entry : report.entries) {
    trials += std::ranges::count(entry.trials, false, &Record::confirmed);
  }
  Markup figures;
  const auto figure = [&](std::string_view value, std::string_view meaning) {
    figures += html("<div><b>{}</b>{}</div>\n", value, meaning);
  };
  if (after > 0 && has_sizes) {
    figure(report.model.sizes.text_of(run), "the sizes");
  }
  if (after > 0) {
    figure(format_latency(before), "by default");
    figure(format_latency(after), "tuned");
    figure(format_speed_up(before / after), "speed-up");
  }
  figure(fmt::format("{} of {}", std::ranges::count_if(report.entries, is_tuned),
                     report.entries.size()),
         "tasks tuned");
  figure(std::to_string(trials), "trials");
  return html(
      "<h1>{}</h1>\n<p>{}</p>\n<div class='figures'>{}</div>\n<p>{}{}</p>\n", report.title,
      to_string(report.target), figures,
      report.limits ? (has_sizes ? "The whole model was measured. Each task has the time in its "
                                   "record, for one size of its class."
                                 : "Times were measured inside the whole model.")
                    : "Times are from the logs: each task alone, on the machine that tuned "
                      "it. Tasks without a record are not in the sums.",
      report.emulated ? " It ran under emulation, so they say little of real hardware." : "");
}

Markup sizes_section(const Report& report) {
  std::vector<BarPair> pairs;
  Table table{{{"sizes"},
               {"by default", Align::Right},
               {"tuned", Align::Right},
               {"speed-up", Align::Right}}};
  for (const auto& [run, before, after] : report.curve) {
    if (after > 0) {
      const std::string sizes = report.model.sizes.text_of(run);
      pairs.push_back({sizes, before, after});
      table.rows.push_back(
          {sizes, format_latency(before), format_latency(after), format_speed_up(before / after)});
    }
  }
  if (pairs.empty()) {
    return {};
  }
  return section(
      "sizes", "Time against size",
      html("<p>{}</p>\n<div class='wide'>{}</div>\n{}",
           report.whole ? "The whole model, measured at each size."
                        : "Estimates: each record's time, scaled by its task's work at the size.",
           bar_plot("The time at each size", pairs), html_of(table)));
}

Markup time_section(const Report& report) {
  std::vector<BarPair> pairs;
  for (const Entry* entry : timed_entries(report)) {
    pairs.push_back(
        {label_of(*entry), total(*entry, &Entry::default_us), total(*entry, &Entry::tuned_us)});
  }
  if (pairs.empty()) {
    return {};
  }
  return section("time", "Where the time goes",
                 html("<p><span class='key before'></span>by default &ensp; "
                      "<span class='key after'></span>tuned. &ensp; Equal tasks are added up.</p>\n"
                      "<div class='wide'>{}</div>\n",
                      bar_plot("Each task's time", pairs)));
}

/// Each trial's ratio is applied to one time of the default schedule, as the tuner does, and runs
/// are laid end to end.
Markup descent_of(const Entry& entry) {
  const Record& chosen = *entry.selection.candidate.record;
  const double default_us = chosen.latency_us / chosen.ratio;
  std::vector<Point> steps{{0, default_us}};
  Point verdict{0, chosen.latency_us};
  double seconds = 0;
  const Record* previous = nullptr;
  for (const Record* record : entry.trials) {
    // Within one run, the dates and the elapsed times advance together.
    const double advance = previous != nullptr ? record->elapsed_s - previous->elapsed_s : -1;
    const bool same_run =
        advance >= 0 && std::abs(Seconds(record->date - previous->date).count() - advance) < 1;
    seconds += same_run ? advance : record->elapsed_s;
    previous = record;
    verdict.x = record == &chosen ? seconds : verdict.x;
    if (!record->failure && default_us * record->ratio < steps.back().y) {
      steps.push_back({seconds, default_us * record->ratio});
    }
  }
  steps.push_back({seconds, steps.back().y});
  return descent_plot(
      fmt::format(
          "{}, {}", entry.task->name,
          format_count(std::ranges::count(entry.trials, false, &Record::confirmed), "trial")),
      steps, verdict);
}

Markup descent_section(const Report& report) {
  constexpr int64_t most_shown = 9;
  Markup shown;
  Markup folded;
  int64_t count = 0;
  for (const Entry* entry : timed_entries(report)) {
    if (!entry->trials.empty()) {
      (count++ < most_shown ? shown : folded) += descent_of(*entry);
    }
  }
  if (count == 0) {
    return {};
  }
  Markup content = html(
      "<p>The line is the best trial so far, of the task alone. The dot is the record that is "
      "used; a final re-timing often undoes a lucky trial. A line that falls to the end asks for "
      "more time.</p>\n<div class='curves'>{}</div>\n",
      shown);
  if (count > most_shown) {
    content += html("<details><summary>{}</summary><div class='curves'>{}</div></details>\n",
                    format_count(count - most_shown, "lighter task"), folded);
  }
  return section("search", "Best time against tuning time", content);
}

std::vector<Roof> roofs_of(const Limits& limits) {
  const auto roof = [](std::string_view name, double rate, bool slopes) {
    return Roof{fmt::format("{}, {} {}", name, format_number(rate), slopes ? "GB/s" : "GOP/s"),
                rate, slopes};
  };
  std::vector roofs{roof("float", limits.float_gops, false),
                    roof("int8", limits.integer_gops, false),
                    roof("weights", limits.weights_gbps, true)};
  // A small model's weights are in the cache too, and two lines would lie on each other.
  if (limits.cache_gbps > 1.3 * limits.weights_gbps) {
    roofs.push_back(roof("cache", limits.cache_gbps, true));
  }
  return roofs;
}

Markup roofline_section(const Report& report) {
  const double whole = total(report, &Entry::tuned_us);
  std::vector<Dot> dots;
  for (const Entry* entry : timed_entries(report)) {
    const Task task = entry->task->in_run(entry->task->typical_run);
    const double operations = task.operations();
    if (operations == 0) {
      continue;
    }
    const Point place{operations / static_cast<double>(traffic_of(task)),
                      operations / entry->tuned_us / 1000};
    std::string details = fmt::format("{}: {}, {} GOP/s", label_of(*entry), describe(task.workload),
                                      format_number(place.y));
    if (report.limits) {
      details += fmt::format(", {} its floor",
                             format_speed_up(entry->tuned_us / floor_us(task, *report.limits)));
    }
    const bool skips = skips_work(task, entry->selection);
    dots.push_back({place, total(*entry, &Entry::tuned_us) / whole, task.name + (skips ? "*" : ""),
                    details + (skips ? "; it skips work" : "")});
  }
  if (dots.empty()) {
    return {};
  }
  return section(
      "roofline", "Roofline",
      html("<p>A dot for each task, sized by its share of the time. One with a * skips some of the "
           "work that is counted here, and so may lie above the roof. {}</p>\n"
           "<div class='wide'>{}</div>\n",
           report.limits ? "The roofs are the rates that matrix products reached on this machine; "
                           "a large dot far below them has the most left to gain."
                         : "There are no roofs, since the target's machine was not measured.",
           roofline_plot(dots, report.limits ? roofs_of(*report.limits) : std::vector<Roof>())));
}

Markup machines_section(const Report& report) {
  if (report.machines.size() < 2) {
    return {};
  }
  Table table{{{"task"}}};
  for (const Entry& entry : report.entries) {
    table.rows.push_back({label_of(entry)});
  }
  std::vector<BarPair> pairs;
  for (const auto& [name, best] : report.machines) {
    table.columns.push_back({name, Align::Right});
    BarPair sums{name};
    for (size_t i = 0; i < best.size(); ++i) {
      table.rows[i].emplace_back("-");
      if (const Record* record = best[i]) {
        const double time = runs_of(report.entries[i]) * record->latency_us;
        table.rows[i].back() =
            fmt::format("{}, {}", format_latency(time), format_speed_up(1 / record->ratio));
        sums.before += time / record->ratio;
        sums.after += time;
      }
    }
    if (const auto missing = std::ranges::count(best, nullptr); missing > 0) {
      sums.label = fmt::format("({} missing) {}", missing, name);
    }
    pairs.push_back(std::move(sums));
  }
  return section("targets", "Targets side by side",
                 html("<p>Each target's best records in the logs: their sum, and each task's time "
                      "and speed-up.</p>\n<div class='wide'>{}</div>\n{}",
                      bar_plot("Each target's time", pairs), html_of(table)));
}

std::string reason_for(const Report::Choice& choice) {
  if (choice.is_sure) {
    return "it saves much work or memory";
  }
  if (choice.verdict == nullptr) {
    return "it has not been measured";
  }
  return choice.is_taken
             ? fmt::format("it was {} as fast", format_speed_up(1 / choice.verdict->ratio))
             : "it was not clearly faster";
}

Markup choices_section(const Report& report) {
  Table table{{{"alternative"}, {"for"}, {"taken"}, {"why"}}};
  for (const Report::Choice& choice : report.choices) {
    table.rows.push_back({choice.kind, join(choice.tasks, ", "), choice.is_taken ? "yes" : "no",
                          reason_for(choice)});
  }
  return table.rows.empty() ? Markup() : section("choices", "The plan's choices", html_of(table));
}

Markup memory_section(const Report& report) {
  return report.memory ? section("memory", "Memory", memory_content(*report.memory)) : Markup();
}

Markup untuned_section(const Report& report) {
  Table table{{{"task"}, {"computes"}, {"why"}}};
  for (const Entry& entry : report.entries) {
    if (!is_tuned(entry)) {
      table.rows.push_back({label_of(entry), describe(entry.task->workload), entry.selection.miss});
    }
  }
  return section("untuned", "Not tuned",
                 table.rows.empty()
                     ? html("<p>Every task has a record.</p>\n")
                     : html("<p>These get the default schedule.</p>\n{}", html_of(table)));
}

Markup tasks_section(const Report& report) {
  Markup folds;
  for (const Entry& entry : report.entries) {
    const int64_t failed = std::ranges::count_if(
        entry.trials, [](const Record* record) { return record->failure.has_value(); });
    folds += html(
        "<details><summary>{} <span>{}</span> <span>{}{}</span></summary>\n"
        "<h3>Trace</h3><pre>{}</pre>\n<h3>Loop nest</h3><pre>{}</pre></details>\n",
        label_of(entry), describe(entry.task->workload),
        is_tuned(entry) ? describe(entry.selection) : "default",
        failed > 0 ? ", " + format_count(failed, "failed trial") : "",
        to_string(entry.selection.trace), entry.loops);
  }
  return section("schedules", "Schedules", folds);
}

Markup ports_section(const Model& model) {
  Table table{{{""}, {"name"}, {"type"}}};
  const auto add = [&](std::string_view role, const std::vector<Model::Port>& ports) {
    for (size_t i = 0; i < ports.size(); ++i) {
      table.rows.push_back({fmt::format("{} {}", role, i), ports[i].name, to_string(ports[i])});
    }
  };
  add("input", model.inputs);
  add("output", model.outputs);
  return section("tensors", "Inputs and outputs", html_of(table));
}

Markup page(const Report& report) {
  Markup body;
  for (const Markup& part :
       {summary(report), sizes_section(report), time_section(report), descent_section(report),
        roofline_section(report), memory_section(report), machines_section(report),
        choices_section(report), untuned_section(report), tasks_section(report),
        ports_section(report.model)}) {
    body += part;
  }
  return html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · whet</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
              report.title, Markup{std::string(style_sheet)}, body);
}

}  // namespace
}  // namespace whet::report

std::string whet::to_html(const Report& report) {
  return report::page(report).source;
}
