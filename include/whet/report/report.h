// All that is known of a model's tuning, and the page that shows it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whet/deploy/comparison.h"
#include "whet/deploy/execute.h"
#include "whet/deploy/trade_offs.h"

namespace whet {

/// It points into the model and the database that it was gathered from.
struct Report {
  /// One for each distinct workload that has a kernel.
  struct Entry {
    const Task* task = nullptr;
    TaskGroup group;
    int64_t count = 1;
    Selection selection;
    std::string loops;
    Records trials;  ///< On the machine that the selected record is from, oldest first.
    /// Of one run; 0 if neither a measurement nor a record tells.
    double default_us = 0;
    double tuned_us = 0;

    /// The task that is compiled.
    const Task& kernel() const { return selection.stand_in ? *selection.stand_in : *task; }
  };

  /// An alternative that the model has.
  struct Choice {
    std::string kind;
    std::vector<std::string> tasks;  ///< Those that it would replace.
    bool is_sure = false;
    bool is_taken = false;
    const Record* verdict = nullptr;
  };

  /// A target that the logs have, with its best record, or null, for each entry.
  struct Machine {
    std::string name;
    Records best;
  };

  /// The whole model at some sizes.
  struct Point {
    Shape run;
    double default_us = 0;
    double tuned_us = 0;
  };

  struct Memory {
    Plan chosen;
    std::vector<TradeOff> plans;
    bool is_measured = false;
  };

  const Model& model;
  std::string title;
  Target target;
  std::vector<Entry> entries;
  std::vector<Machine> machines;
  std::vector<Choice> choices;
  std::vector<Point> curve;      ///< Empty if the sizes are fixed.
  std::optional<Memory> memory;  ///< For a microcontroller, or under a limit on memory.

  /// Only for a report that was measured.
  std::optional<Comparison> whole;
  std::optional<Limits> limits;
  bool emulated = false;
};

/// From the logs alone.
Report gather_report(const Model& model, std::string title, const Source& source);

/// Replaces the logs' times by those inside the whole model, and adds the machine's limits. If
/// sizes vary, each task keeps the log's time for its class.
void measure_report(Report& report, const Source& source, Worker& worker, Seconds duration);

/// One file with no script, which needs no other. Names from models and logs stay text.
std::string to_html(const Report& report);

}  // namespace whet
