// The result of a command that measures, in each form that was asked for.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "options.h"
#include "output.h"
#include "whet/report/table.h"

namespace whet::cli {

struct Summary {
  Table table;
  std::vector<std::string> lines;  ///< What the table comes to.
  Table further;                   ///< A second one, which may have no rows.
};

class Results {
 public:
  /// Opens the file of --markdown now, so that a bad path does not waste a long run.
  explicit Results(const Options& options);

  /// Prints `summary` or `object`, and appends `summary` to the Markdown under `title`.
  void give(const std::string& title, const Summary& summary, const Json& object);

 private:
  const Options& options_;
  std::ofstream markdown_;
};

}  // namespace whet::cli
