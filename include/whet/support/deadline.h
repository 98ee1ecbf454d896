// Work that must not go on past a certain time.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>

namespace whet {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Microseconds = std::chrono::duration<double, std::micro>;

/// Thrown by work that has met its deadline. It is no Error: whoever set the deadline catches it.
class OutOfTime : public std::exception {
 public:
  const char* what() const noexcept override { return "the time is up"; }
};

class Deadline {
 public:
  /// One that never comes.
  Deadline() = default;
  Deadline(Clock::time_point start, Seconds allowed) : start_(start), allowed_(allowed) {}

  bool exists() const { return allowed_ != never; }
  /// Negative once it has passed.
  Seconds left() const { return exists() ? allowed_ - Seconds(Clock::now() - start_) : never; }
  bool has_passed() const { return left() <= Seconds::zero(); }
  Deadline earlier_by(Seconds margin) const {
    return exists() ? Deadline(start_, allowed_ - margin) : *this;
  }

  /// Throws OutOfTime if it has passed.
  void enforce() const {
    if (has_passed()) {
      throw OutOfTime();
    }
  }

  /// The same for a loop whose rounds are too short to read the clock in each.
  void enforce_in_round(int64_t round) const {
    if (round % rounds_between_looks == 0) {
      enforce();
    }
  }

 private:
  static constexpr int64_t rounds_between_looks = int64_t{1} << 14;
  static constexpr Seconds never = Seconds::max();

  Clock::time_point start_;
  Seconds allowed_ = never;
};

}  // namespace whet
