// Jobs on a board. Its firmware only stores, runs and counts, so all that whet-worker does for
// itself is done here. A run has the core to itself, and counts the same each time: nothing is
// repeated to average noise away.
#include <cmath>

#include <fmt/format.h>

#include "session.h"
#include "stage.h"
#include "whet/measure/compare.h"
#include "whet/support/hash.h"
#include "whet/support/text.h"

namespace whet::board {
namespace {

using protocol::Job;
using protocol::Reply;

constexpr double microseconds_per_second = 1e6;

/// A limit on time is for a core that runs so many instructions a second, in an emulator or where
/// the counter's rate is unknown.
constexpr double assumed_pace = 100e6;
/// The wait for a board that cannot stop a program by itself, as a multiple of the limit.
constexpr double patience_of_limit = 4;
/// A candidate hangs if it takes this many times as long as the yardstick.
constexpr double slowest_candidate = 20;

WorkerInfo info_of(const Link& link, const WorkerOptions& options) {
  const WhetDescription& board = link.description();
  const bool is_emulated = board.counts_per_thousand_instructions != 0;
  WorkerInfo info{.protocol = board.version,
                  .memory_bytes = board.memory_bytes,
                  .emulated = is_emulated,
                  .counts = is_emulated ? Counted::Instructions : Counted::Cycles};
  if (!is_emulated && board.counts_per_second != 0) {
    info.counts_per_us = board.counts_per_second / microseconds_per_second;
  }
  if (const std::optional<Target>& target = options.emulated_board) {
    info.architecture = target->architecture();  // qemu has been asked for such a core.
    info.cpu_brand = short_name(*target);
    info.features.assign(target->features.begin(), target->features.end());
    return info;
  }
  const std::vector<std::string> words = split(link.words(), " ");
  if (words.size() < 2 || board.most_frame_bytes == 0) {
    throw LinkLost("the board's description of itself makes no sense");
  }
  info.architecture = words[0];
  info.features = split(words[1], ",");
  info.cpu_brand = join(std::span(words).subspan(2), " ");
  return info;
}

/// Fails the program unless the stage's last run has given what is expected.
void require_expected(const Stage& stage, const Problem& problem) {
  if (stage.status() != Status::Done) {
    throw Failure{{Fault::Cause::Wrong,
                   fmt::format("it returned the status {}", static_cast<int>(stage.status()))}};
  }
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const Tensor& expected = problem.expected[i];
    std::string got = stage.output(i, expected.bytes());
    for (size_t byte = 0; i == 0 && problem.gaps && byte < got.size(); ++byte) {
      if (problem.gaps->bytes()[byte / size_of(expected.dtype())] != 0) {
        got[byte] = expected.bytes()[byte];
      }
    }
    if (const std::string fault = compare({expected.type(), std::move(got)}, expected).fault;
        !fault.empty()) {
      throw Failure{{Fault::Cause::Wrong, fmt::format("output {} {}", i, fault)}};
    }
  }
}

class BoardSession final : public Session {
 public:
  explicit BoardSession(WorkerOptions options) : options_(std::move(options)) {
    try {
      info_ = info_of(connect(), options_);
    } catch (const LinkLost& lost) {
      throw EnvironmentError("cannot reach the board '{}': {}", options_.runner, lost.what());
    }
  }

  const WorkerInfo& info() const override { return info_; }

  void set_deadline(const Deadline& deadline) override {
    deadline_ = deadline;
    if (link_) {
      link_->set_deadline(deadline);
    }
  }

  Reply perform(Job job, const Problem& problem, const Programs& programs) override {
    bool was_lost_in_run = false;
    const auto connect_and_try = [&]() -> Reply {
      if (!link_ && info_of(connect(), options_).features != info_.features) {
        throw LinkLost("it is now another kind of board");
      }
      try {
        return attempt(job, problem, programs);
      } catch (const LostInRun& lost) {
        // Once may be someone's finger, or the power. Twice is a watchdog, or a core locked up.
        if (!std::exchange(was_lost_in_run, true)) {
          throw;
        }
        return failed({Fault::Cause::Crash, fmt::format("twice while it ran, {}", lost.what())});
      } catch (const Failure& failure) {
        return failed(failure.fault);
      }
    };
    return with_retries(
        options_, options_.runner, deadline_, [&] { link_.reset(); }, connect_and_try);
  }

 private:
  Link& connect() {
    return link_.emplace(options_.emulated_board
                             ? start_emulator(*options_.emulated_board)
                             : open_serial_port(options_.runner.substr(serial_mark.size())),
                         deadline_);
  }

  /// The program may have harmed the firmware, and a new emulator costs little.
  Reply failed(Fault fault) {
    link_.reset();
    return protocol::Failed{staged_, std::move(fault)};
  }

  /// Of the board's counter, for each cycle or instruction.
  double counts_per_unit() const {
    constexpr double thousand = 1000;
    return info_.emulated ? link_->description().counts_per_thousand_instructions / thousand : 1;
  }

  /// Without the `overhead`, which is in counts too.
  double microseconds_of(uint64_t counts, uint64_t overhead) const {
    const auto units = [&](uint64_t any) {
      return std::round(static_cast<double>(any) / counts_per_unit());
    };
    return std::max(units(counts) - units(overhead), 1.0) / info_.counts_per_us;
  }

  double microseconds_of(const Stage& stage) const {
    return microseconds_of(stage.counts(), link_->description().counts_of_empty_call);
  }

  Limit limit_of(Seconds time, double at_least_us = 0) const {
    const uint32_t rate = link_->description().counts_per_second;
    const double pace = info_.emulated || rate == 0 ? assumed_pace : rate;
    const double units = std::max(time.count() * pace, at_least_us * info_.counts_per_us);
    return {static_cast<uint64_t>(units * counts_per_unit()),
            Seconds(patience_of_limit * units / pace)};
  }

  Stage stage_for(const Problem& problem, const Programs& programs, uint32_t place) {
    staged_ = place;
    ensure(programs[place]->link != nullptr, "a board is given another machine's program");
    return {*link_, problem, *programs[place]};
  }

  Reply attempt(const Job& job, const Problem& problem, const Programs& programs) {
    switch (job.action) {
      case Job::Action::Trial: return trial(problem, programs);
      case Job::Action::Race: return race(problem, programs);
      case Job::Action::Profile: return profile(problem, programs);
      default: return run(job, problem, programs);
    }
  }

  protocol::Outputs run(const Job& job, const Problem& problem, const Programs& programs) {
    Stage stage = stage_for(problem, programs, 0);
    stage.run(Dirt::Aligned, limit_of(options_.longest_run));
    protocol::Outputs outputs{.status = static_cast<int32_t>(stage.status()),
                              .workspace_bytes = stage.workspace_bytes()};
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      outputs.values.emplace_back(stage.output(i));
    }
    for (const Excerpt& excerpt : job.excerpts) {
      outputs.excerpts.emplace_back(stage.excerpt(excerpt));
    }
    if (job.action == Job::Action::Audit && stage.status() == Status::Done) {
      stage.run(Dirt::Skewed, limit_of(options_.longest_run));
      for (size_t i = 0; i < problem.outputs.size(); ++i) {
        if (const std::string_view first = outputs.values[i].view();
            stage.output(i, first) != first) {
          throw Failure{{Fault::Cause::Wrong,
                         fmt::format("output {} depends on where the buffers lie, or on what they "
                                     "held before",
                                     i)}};
        }
      }
    }
    return outputs;
  }

  double time_of(const Problem& problem, const Programs& programs, uint32_t place) {
    Stage stage = stage_for(problem, programs, place);
    stage.run(Dirt::Aligned, limit_of(options_.longest_run));
    return microseconds_of(stage);
  }

  Timing trial(const Problem& problem, const Programs& programs) {
    std::optional<double> yardstick_us;
    if (programs.size() > 1) {
      const Hash key = Hash::of(programs[1]->image);
      if (!yardsticks_.contains(key)) {
        yardsticks_[key] = time_of(problem, programs, 1);
      }
      yardstick_us = yardsticks_.at(key);
    }
    const Limit limit = yardstick_us
                            ? limit_of(options_.shortest_hang, slowest_candidate * *yardstick_us)
                            : limit_of(options_.longest_run);
    Stage stage = stage_for(problem, programs, 0);
    for (const Dirt dirt : {Dirt::Skewed, Dirt::Aligned}) {
      stage.run(dirt, limit);
      require_expected(stage, problem);
    }
    const double us = microseconds_of(stage);
    return {us, us / yardstick_us.value_or(us)};
  }

  protocol::Standings race(const Problem& problem, const Programs& programs) {
    protocol::Standings standings;
    for (uint32_t place = 0; place < programs.size(); ++place) {
      const double us = time_of(problem, programs, place);
      const double ratio = place == 0 ? 1 : us / standings.front().median_us;
      standings.push_back({us, us, ratio, ratio, ratio});
    }
    return standings;
  }

  protocol::Steps profile(const Problem& problem, const Programs& programs) {
    Stage stage = stage_for(problem, programs, 0);
    stage.run(Dirt::Aligned, limit_of(options_.longest_run));
    protocol::Steps steps;
    for (const uint64_t counts : stage.counts_of_steps()) {
      steps.push_back(microseconds_of(counts, 0));
    }
    return steps;
  }

  WorkerOptions options_;
  Deadline deadline_;
  std::optional<Link> link_;
  WorkerInfo info_;
  uint32_t staged_ = 0;  ///< The place in its job of the program that is on the board.
  std::map<Hash, double> yardsticks_;  ///< Their times, by their code.
};

}  // namespace
}  // namespace whet::board

namespace whet {

std::unique_ptr<Session> open_board_session(WorkerOptions options) {
  return std::make_unique<board::BoardSession>(std::move(options));
}

}  // namespace whet
