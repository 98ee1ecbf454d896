#pragma once

#include <deque>

#include "census.h"

namespace whet {

/// A kernel's time, as a price for each kind of work. The prices start from those of a usual
/// processor, and are fitted to the trials of all a run's tasks.
class CostModel {
 public:
  CostModel();

  /// `ratio` is the candidate's measured time over the default's.
  void learn(const Census& candidate, const Census& standard, double ratio);
  /// Moves the prices toward what has been learned.
  void fit();
  /// In no unit: only ratios mean anything.
  double cost_of(const Census& census) const;

 private:
  struct Example {
    Census candidate;
    Census standard;
    double log_ratio = 0;
  };

  std::array<double, kinds_of_work> prices_;
  std::deque<Example> examples_;
};

}  // namespace whet
