#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "census.h"
#include "whet/plan/outline.h"
#include "whet/search/compiler.h"
#include "whet/search/space.h"
#include "whet/support/hash.h"

namespace whet {

/// For each of some proposals, its program, unless it was dropped.
using Programs = std::vector<std::optional<Program>>;

/// Turns one task's proposals into programs, on all cores. All here throws OutOfTime.
class Workshop {
 public:
  Workshop(const Assignment& assignment, Compiler& compiler)
      : assignment_(assignment), compiler_(compiler) {}

  /// Throws UserError if it is past a limit of lowering.
  Program make_default(const Proposal& proposal, const Deadline& deadline);
  /// Drops those whose code has been made before, or has over `most_values` values of the IR, and
  /// those with a census that `is_promising` refuses.
  Programs make_new(std::span<const Proposal> proposals, size_t most_values,
                    const std::function<bool(const Census&)>& is_promising,
                    const Deadline& deadline);
  /// Drops only those that are past a limit of lowering.
  Programs make_again(std::span<const Proposal> proposals, const Deadline& deadline);
  /// Nothing if the trace no longer applies.
  std::optional<Program> make_from_log(const Trace& trace, const Deadline& deadline);

  /// How long the default took to lower, which is mostly the packing of its weights.
  Seconds lowering_time() const { return lowering_time_; }
  /// What lowering shows of a trace's kernel.
  struct Measure {
    size_t values = 0;  ///< Of the IR. 0 if the trace no longer applies.
    std::optional<Census> census;
  };

  const Measure& measure_of(const std::string& trace, const Deadline& deadline);

 private:
  using Kernels = std::vector<std::optional<Kernel>>;

  Kernel lower_one(const Schedule& schedule, size_t most_values, const Deadline& deadline) const;
  Kernels lower_all(std::span<const Proposal> proposals, size_t most_values,
                    const Deadline& deadline) const;
  Program compile(Kernel kernel, const Deadline& deadline);
  Programs compile_all(Kernels kernels, const Deadline& deadline);
  const Measure& take_note(const std::string& trace, const Kernel& kernel);

  const Assignment& assignment_;
  Compiler& compiler_;
  std::unordered_set<Hash> fingerprints_;
  std::map<Hash, Measure> measures_;  ///< By the hash of a trace's text.
  Seconds lowering_time_{};
};

}  // namespace whet
