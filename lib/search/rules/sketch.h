#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "whet/search/space.h"

namespace whet::rules {

/// A number, and how the trace writes it: as "$name" if it was open to choice.
struct Decided {
  int64_t value = 0;
  std::string text;

  Decided(int64_t number) : value(number), text(std::to_string(number)) {}
  Decided(int64_t number, std::string written) : value(number), text(std::move(written)) {}
};

/// A trace being written, and the schedule that it has led to so far.
class Sketch {
 public:
  Sketch(const Workload& workload, const Target& target, const Decisions& wanted, Random* random);
  Proposal finish() && { return std::move(proposal_); }

  const Schedule& schedule() const { return proposal_.schedule; }
  const Target& target() const { return target_; }
  const Resources& resources() const { return resources_; }

  /// The default is the option nearest to `preferred`.
  Decided choose(const std::string& stage, std::string_view question, std::vector<int64_t> options,
                 int64_t preferred);
  bool choose_flag(const std::string& stage, std::string_view question, bool preferred);

  /// Appends an instruction, given as its text.
  template <typename... Args>
  void step(fmt::format_string<Args...> format, Args&&... args) {
    append(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Applies a primitive to a list of loops, unless the list is empty.
  void mark(std::string_view primitive, const std::string& stage,
            const std::vector<std::string>& loops);
  /// Fuses neighbouring loops, of which there is at least one, under the name of the first.
  std::string fuse(const std::string& stage, const std::vector<std::string>& loops);
  /// Puts the loops innermost, in this order, and any others outside them.
  void order(const std::string& stage, const std::vector<std::string>& loops);
  /// Splits a loop, which keeps its name, and returns the new `inner` one; nothing if that would
  /// have one iteration.
  std::vector<std::string> split_off(const std::string& stage, const std::string& loop,
                                     const Decided& factor, const std::string& inner);
  /// `place` is "blocks" or "threads".
  void bind(const std::string& stage, std::string_view place,
            const std::vector<std::string>& loops);
  /// Appends an instruction if it is legal.
  bool attempt(const std::string& instruction);
  bool allows(const std::vector<std::string>& instructions) const;

 private:
  void append(const std::string& text);

  Proposal proposal_;
  const Target& target_;
  Resources resources_;
  const Decisions& wanted_;
  Random* random_;
};

/// first, first + 1, ... last.
std::vector<int64_t> from_to(int64_t first, int64_t last);
/// first, 2 * first, ... up to last.
std::vector<int64_t> doubling(int64_t first, int64_t last);
int64_t power_of_two_above(int64_t count);
/// The places of those estimated `costs` that are near enough to the lowest to be worth a trial.
std::vector<int64_t> plausible(const std::vector<double>& costs);

}  // namespace whet::rules
