// How alike two workloads are, judged by their canonical texts alone.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "whet/database/database.h"

namespace whet {

struct Neighbour {
  size_t other_lines = 0;  ///< Lines of either text that the other lacks, whatever their numbers.
  double numbers = 0;      ///< The logarithms of the ratios of the other lines' numbers, summed.
  Hash structure;

  bool differs_only_in_numbers() const { return other_lines == 0; }
  auto operator<=>(const Neighbour&) const = default;
};

/// The other workloads that have records, nearest first.
std::vector<Neighbour> neighbours(const Database& database, const WorkloadKey& workload);

/// The first line in which `theirs` departs from `ours`, as "in0 is i8[5,32], not i8[5,64]".
std::string first_difference(std::string_view theirs, std::string_view ours);

}  // namespace whet
