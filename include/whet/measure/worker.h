// Runs, checks and times programs: in a whet-worker process, on this machine or another, or on a
// board with no operating system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/codegen/program.h"
#include "whet/measure/results.h"
#include "whet/support/deadline.h"
#include "whet/support/error.h"
#include "whet/support/tensor.h"
#include "whet/target/target.h"

namespace whet {

/// The data that programs are run on.
struct Problem {
  std::vector<Tensor> inputs;
  std::vector<TensorType> outputs;
  /// One for each output. Only trial() needs them.
  std::vector<Tensor> expected;
  /// How much other data passes through the caches between two runs in the real model. While they
  /// are timed, programs rotate among that many bytes of copies of their constants.
  uint64_t cold_bytes = 0;
  /// What trial() alternates with, and scales its timeout by. It is trusted: give it a trial first.
  /// While its image is empty, ratios are 1.
  Program yardstick;
  /// If the first output is not dense, a Bool for each of its elements: whether that belongs to
  /// another tensor. A program is at fault if it writes there.
  std::optional<Tensor> gaps;
  /// What some outputs hold before a run, by their places. Runs that are timed follow each other.
  std::map<size_t, Tensor> starts;
};

struct RunResult {
  Status status = Status::Done;
  std::vector<Tensor> outputs;   ///< Empty unless the status is Done.
  uint64_t workspace_bytes = 0;  ///< What the program asked for.
  std::vector<Bytes> excerpts;   ///< Those that audit() was asked for.
};

using RunOutcome = std::variant<RunResult, Fault>;

struct TrialOptions {
  /// Timing stops early once the ratio is clearly above this. The check is never cut short.
  double give_up_above = std::numeric_limits<double>::infinity();
  /// For both programs together. Slow ones get two rounds, however long those take, and for
  /// the slowest the runs of the check serve.
  Seconds window{0.002};
};

struct WorkerOptions {
  /// A shell command that starts a worker, as "ssh board whet-worker"; a board's port, as
  /// "serial:/dev/ttyACM0@115200"; or "emulate", for an emulated board or else GPU.
  std::string runner;
  std::optional<Target> emulated_board;  ///< The microcontroller that "emulate" stands for.
  /// What is started if there is no runner. If empty, whet-worker beside this process's executable.
  std::filesystem::path executable;
  bool on_gpu = false;  ///< Whether, without a runner, programs are for this machine's GPU.

  /// A candidate hangs if one run takes this long, and 20 times as long as the yardstick's.
  Seconds shortest_hang{1};
  /// Without a yardstick, a program hangs if one run takes this long.
  Seconds longest_run{600};
  /// The link is lost after this long without a sign of life. A busy worker gives one every 100 ms.
  Seconds longest_silence{30};
  /// The wait before connecting again, which doubles with each further attempt.
  Seconds retry_pause{0.5};
  /// Data that the worker keeps between requests, so that it crosses the link once.
  uint64_t cache_bytes = uint64_t{128} << 20;
};

/// A program and its data do not fit a board's memory. The worker is still good for others.
class TooLarge : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

/// Runs `action`, and puts `name` before the message of a TooLarge that it throws.
template <typename Action>
decltype(auto) naming_if_too_large(std::string_view name, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const TooLarge& error) {
    throw TooLarge("{} is too large for the board: {}", name, error.what());
  }
}

class Session;

/// A worker process, replaced whenever a program brings it down. It is deaf to the terminal's
/// Ctrl-C, and ends with this object or this process. For one thread at a time.
///
/// Everything here throws EnvironmentError if the worker cannot be started, runs out of memory, or
/// stays lost after several attempts. A program that fails is an InternalError,
/// except where a Fault can be returned.
class Worker {
 public:
  explicit Worker(const WorkerOptions& options = {});
  Worker(Worker&&) noexcept;
  Worker& operator=(Worker&&) noexcept;
  ~Worker();

  const WorkerInfo& info() const;

  /// From now on, whatever is still waiting for the worker at `deadline` ends its process and
  /// throws OutOfTime. The next request starts another.
  void set_deadline(const Deadline& deadline);

  /// Runs `program` once, on buffers between guard pages.
  RunResult run(const Problem& problem, const Program& program);
  /// The same for a program that is not trusted. It is also at fault if it leaves a thread in
  /// another floating-point mode.
  RunOutcome try_run(const Problem& problem, const Program& program);
  /// Tries it several times, with its buffers aligned and dirtied differently, as callers' may be.
  /// The outputs must be the same each time.
  RunOutcome audit(const Problem& problem, const Program& program,
                   std::vector<Excerpt> excerpts = {});

  /// Checks `program`, then times it in alternation with the yardstick.
  ///
  /// The check runs it on a stack of 128 KB, with read-only inputs and constants, poisoned outputs
  /// and a dirty workspace, all flush against guard pages above and then below. Integers must equal
  /// the expected ones. Floats must be within 1e-4 of their tensor's largest finite magnitude, and
  /// NaNs and infinities must match.
  TrialResult trial(const Problem& problem, const Program& program, TrialOptions options = {});

  /// Times `programs` in short alternating rounds, at least three, without checking them.
  std::vector<Standing> race(const Problem& problem, std::span<const Program> programs,
                             Seconds duration);

  /// The median microseconds of each step of a program that calls Runtime::mark.
  std::vector<double> profile(const Problem& problem, const Program& program, Seconds duration);

 private:
  std::unique_ptr<Session> session_;
};

}  // namespace whet
