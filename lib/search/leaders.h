#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace whet {

/// A time must be below this share of another to be a gain. Less is the noise of one trial.
inline constexpr double least_gain = 0.985;

/// The fastest few traces of a task, by the ratio of their time to the default's.
class Leaders {
 public:
  /// A trace that is here already keeps only its new ratio.
  void add(const std::string& trace, double ratio) {
    std::erase_if(traces_, [&](const auto& leader) { return leader.second == trace; });
    traces_.emplace(ratio, trace);
    if (traces_.size() > most_leaders) {
      traces_.erase(std::prev(traces_.end()));
    }
  }

  double best_ratio() const { return traces_.empty() ? 1 : traces_.begin()->first; }
  /// There must be one.
  const std::string& best_trace() const { return traces_.begin()->second; }

  /// Those that seem to beat the default, the fastest first.
  std::vector<std::string> rivals() const {
    std::vector<std::string> faster;
    std::for_each(traces_.begin(), traces_.lower_bound(least_gain),
                  [&](const auto& leader) { faster.push_back(leader.second); });
    return faster;
  }

 private:
  static constexpr size_t most_leaders = 4;

  std::multimap<double, std::string> traces_;
};

}  // namespace whet
