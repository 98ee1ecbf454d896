// What a worker finds out. This header needs no library.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace whet {

/// What a worker's times are made from.
enum class Counted : uint8_t { Time, Cycles, Instructions };

/// The machine that a worker runs on.
struct WorkerInfo {
  uint32_t protocol = 0;
  std::string architecture;           ///< As a triple starts: "x86_64", "aarch64", "nvptx64".
  std::vector<std::string> features;  ///< LLVM's names, without a sign. A GPU has one, as "sm_80".
  std::string cpu_brand;              ///< May be empty.
  int cores = 1;                      ///< Those that it may use; a GPU's multiprocessors.
  uint64_t memory_bytes = 0;
  bool emulated = false;

  // Only a board has others than these, which whet-worker does not send.

  Counted counts = Counted::Time;
  double counts_per_us = 1000;  ///< Where no rate is known, each stands for a nanosecond.

  /// It runs whet's firmware, on hardware or in an emulator, and not whet-worker.
  bool is_board() const { return counts != Counted::Time; }
};

/// What the bytes of an output hold after a single run, where the program did not write.
inline constexpr char unwritten_byte = '\xff';

/// A part of the workspace, to be looked at after a run.
struct Excerpt {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// A program's own fault, never that of the machine or the link.
struct Fault {
  enum class Cause : uint8_t { Crash, Hang, Wrong };

  Cause cause = Cause::Crash;
  /// "SIGSEGV at byte 4096 of input 0, which has 4096", "output 0 [2, 5] is 3, expected 4".
  std::string message;
};

/// The time of a program that passed its check.
struct Timing {
  double latency_us = 0;  ///< The lowest seen.
  double ratio = 1;       ///< Of that to the yardstick's lowest in the same window. Rank by this.
};

using TrialResult = std::variant<Timing, Fault>;

/// One program's result in a race.
struct Standing {
  double median_us = 0;
  double min_us = 0;
  /// The median over the rounds of its time divided by the first program's, and the quartiles. It
  /// has clearly beaten the first program if `ratio_high` is below 1.
  double ratio = 1;
  double ratio_low = 1;
  double ratio_high = 1;
};

}  // namespace whet
