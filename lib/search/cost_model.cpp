#include "cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace whet {
namespace {

/// In cycles, in the order of Work. Loads are cheap, since they mostly hide behind arithmetic.
constexpr std::array<double, kinds_of_work> usual_prices{0.5, 0.3, 0.4, 0.15, 0.5,
                                                         0.1, 0.5, 0.5, 0.3,  2};

// The rest is empirical.

/// Only the latest are fitted to, which bounds the time that takes.
constexpr size_t most_examples = 600;
constexpr int steps_per_fit = 20;
constexpr double step_size = 8;
/// How hard a price is pulled back to the usual one, beside the pull of one example.
constexpr double stiffness = 0.02;
/// As if there were so many more examples, which the usual prices fit.
constexpr double calm_examples = 16;
/// In the logarithm of a ratio. A larger error is a cache's doing, which no price explains.
constexpr double largest_error = 0.2;

}  // namespace

CostModel::CostModel() : prices_(usual_prices) {}

void CostModel::learn(const Census& candidate, const Census& standard, double ratio) {
  examples_.push_back({candidate, standard, std::log(ratio)});
  if (examples_.size() > most_examples) {
    examples_.pop_front();
  }
}

double CostModel::cost_of(const Census& census) const {
  // The call costs something, even if it does nothing.
  return std::inner_product(prices_.begin(), prices_.end(), census.counts.begin(), 1.0);
}

// Gradient descent on the logarithms of the prices, which so stay positive.
void CostModel::fit() {
  const double rate = step_size / (static_cast<double>(examples_.size()) + calm_examples);
  for (int step = 0; step < steps_per_fit; ++step) {
    std::array<double, kinds_of_work> slopes{};
    for (const auto& [candidate, standard, log_ratio] : examples_) {
      const double above = cost_of(candidate);
      const double below = cost_of(standard);
      const double error =
          std::clamp(std::log(above / below) - log_ratio, -largest_error, largest_error);
      for (size_t i = 0; i < kinds_of_work; ++i) {
        slopes[i] +=
            error * prices_[i] * ((candidate.counts[i] / above) - (standard.counts[i] / below));
      }
    }
    for (size_t i = 0; i < kinds_of_work; ++i) {
      prices_[i] *=
          std::exp(-rate * (slopes[i] + (stiffness * std::log(prices_[i] / usual_prices[i]))));
    }
  }
}

}  // namespace whet
