#include "pricing.h"

#include <algorithm>
#include <cmath>

namespace whet {
namespace {

/// What a kibibyte must save of its kernel's time.
constexpr double price_of_code = 0.06;
constexpr double price_of_workspace = 0.02;
constexpr double kibibyte = 1024;

double price_of(const Program& program) {
  return ((price_of_code * static_cast<double>(program.code_bytes)) +
          (price_of_workspace *
           static_cast<double>(program.workspace_bytes + program.lead_bytes))) /
         kibibyte;
}

}  // namespace

double with_price_of_memory(double ratio, const Program& program, const Program& yardstick) {
  if (!program.link || !yardstick.link) {
    return ratio;
  }
  const double priced = ratio * std::exp(price_of(program) - price_of(yardstick));
  return ratio > 1 ? std::max(ratio, priced) : priced;
}

}  // namespace whet
