#pragma once

#include "whet/report/progress.h"

namespace whet::cli {

/// Shows a tuning run on stderr: a view that is redrawn on a terminal, and a line now and then
/// anywhere else. Messages may be written meanwhile, and the view is gone when this object is.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const Progress& progress);

 private:
  bool live_;
  double next_seconds_;
};

}  // namespace whet::cli
