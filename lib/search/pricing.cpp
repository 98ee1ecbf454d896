#include "pricing.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace whet {
namespace {

/// What a kibibyte must save of its kernel's time.
constexpr double price_of_code = 0.06;
constexpr double price_of_workspace = 0.02;
constexpr double kibibyte = 1024;

/// Of a task's trials in the log, for each of which a later run pays a compilation.
constexpr size_t most_priced_again = 4;

bool has_price(const Program& program) {
  return program.link != nullptr;
}

double price_of(const Program& program) {
  return ((price_of_code * static_cast<double>(program.code_bytes)) +
          (price_of_workspace *
           static_cast<double>(program.workspace_bytes + program.lead_bytes))) /
         kibibyte;
}

}  // namespace

double with_price_of_memory(double ratio, const Program& program, const Program& yardstick) {
  if (!has_price(program) || !has_price(yardstick)) {
    return ratio;
  }
  const double priced = ratio * std::exp(price_of(program) - price_of(yardstick));
  return ratio > 1 ? std::max(ratio, priced) : priced;
}

std::vector<Journal::Entry> with_prices_of_memory(std::vector<Journal::Entry> history,
                                                  const std::optional<std::string>& standing,
                                                  const Program& yardstick, Workshop& workshop,
                                                  const Deadline& deadline) {
  if (!has_price(yardstick)) {
    return history;
  }
  std::ranges::stable_sort(history, {}, [](const Journal::Entry& entry) {
    return std::pair(!entry.ratio, entry.ratio);
  });
  for (size_t i = 0; i < history.size(); ++i) {
    auto& [trace, ratio] = history[i];
    const std::optional<double> time = std::exchange(ratio, std::nullopt);
    if (!time || (i >= most_priced_again && to_string(trace) != standing)) {
      continue;
    }
    if (const std::optional<Program> program = workshop.make_from_log(trace, deadline)) {
      ratio = with_price_of_memory(*time, *program, yardstick);
    }
  }
  return history;
}

}  // namespace whet
