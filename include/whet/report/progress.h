// A tuning run under way, as text.
#pragma once

#include <string>
#include <vector>

#include "whet/search/tuner.h"

namespace whet {

struct Screen {
  int columns = 80;
  int rows = 24;
  bool colour = false;
};

/// For a log file.
std::string progress_line(const Progress& progress);

/// For a terminal: a bar, the totals, and the slowest tasks. No line reaches the last column, and
/// they take at most half of the rows, so that they are still all there if each is wrapped in two.
std::vector<std::string> progress_view(const Progress& progress, const Screen& screen);

}  // namespace whet
