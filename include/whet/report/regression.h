// Whether a model has become slower than it was, or the machine is only noisy.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "whet/measure/results.h"

namespace whet {

struct Judgement {
  enum class Verdict : uint8_t {
    Within,   ///< A measurement kept to the limit.
    Unclear,  ///< None did, but they missed it by less than they scatter.
    Slower,
  };

  Verdict verdict = Verdict::Within;
  double ratio = 1;  ///< Of the best measurement to the baseline.
  double noise = 0;  ///< By what share the middle measurement exceeds the best.
  int measurements = 1;
};

/// Compares `first` with `baseline`, and measures again, a few times, for as long as the model
/// seems more than `limit` slower: 0.05 for 5%.
Judgement judge(const Standing& baseline, const Standing& first, double limit,
                const std::function<Standing()>& measure_again);

/// "within", "unclear" or "slower".
std::string_view to_string(Judgement::Verdict verdict);

/// A line for people.
std::string describe(const Judgement& judgement, double limit);

}  // namespace whet
