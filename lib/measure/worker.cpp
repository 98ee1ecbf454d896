#include "whet/measure/worker.h"

#include <array>

#include "board/line.h"
#include "session.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using protocol::Job;
using Programs = Session::Programs;

double microseconds(Seconds time) {
  return time.count() * 1e6;
}

/// The answer to a job whose programs are trusted.
template <typename Answer>
Answer expect(protocol::Reply reply) {
  if (const auto* failed = std::get_if<protocol::Failed>(&reply)) {
    constexpr std::array verbs{"crashed", "hung", "went wrong"};
    throw InternalError("compiled code {}: {}", verbs[static_cast<size_t>(failed->failure.cause)],
                        failed->failure.message);
  }
  if (!std::holds_alternative<Answer>(reply)) {
    throw EnvironmentError("the worker answered another question than it was asked");
  }
  return std::get<Answer>(std::move(reply));
}

void ensure_count(size_t received, size_t asked) {
  if (received != asked) {
    throw EnvironmentError("the worker sent {} results instead of {}", received, asked);
  }
}

RunResult result_of(protocol::Reply reply, const Problem& problem) {
  auto outputs = expect<protocol::Outputs>(std::move(reply));
  RunResult result{.status = static_cast<Status>(outputs.status),
                   .workspace_bytes = outputs.workspace_bytes,
                   .excerpts = std::move(outputs.excerpts)};
  if (result.status == Status::Done) {
    ensure_count(outputs.values.size(), problem.outputs.size());
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      result.outputs.emplace_back(problem.outputs[i], std::move(outputs.values[i]));
    }
  }
  return result;
}

RunOutcome outcome_of(protocol::Reply reply, const Problem& problem) {
  if (const auto* failed = std::get_if<protocol::Failed>(&reply)) {
    return failed->failure;
  }
  return result_of(std::move(reply), problem);
}

std::unique_ptr<Session> open_session(const WorkerOptions& options) {
  const bool is_board = options.emulated_board || options.runner.starts_with(board::serial_mark);
  return is_board ? open_board_session(options) : open_process_session(options);
}

}  // namespace

Worker::Worker(const WorkerOptions& options) : session_(open_session(options)) {}
Worker::Worker(Worker&&) noexcept = default;
Worker& Worker::operator=(Worker&&) noexcept = default;
Worker::~Worker() = default;

const WorkerInfo& Worker::info() const {
  return session_->info();
}

void Worker::set_deadline(const Deadline& deadline) {
  session_->set_deadline(deadline);
}

RunResult Worker::run(const Problem& problem, const Program& program) {
  return result_of(session_->perform({Job::Action::Run}, problem, {&program}), problem);
}

RunOutcome Worker::try_run(const Problem& problem, const Program& program) {
  return outcome_of(session_->perform({Job::Action::Run}, problem, {&program}), problem);
}

RunOutcome Worker::audit(const Problem& problem, const Program& program,
                         std::vector<Excerpt> excerpts) {
  const Job job{.action = Job::Action::Audit, .excerpts = std::move(excerpts)};
  RunOutcome outcome = outcome_of(session_->perform(job, problem, {&program}), problem);
  if (const auto* result = std::get_if<RunResult>(&outcome)) {
    ensure_count(result->excerpts.size(), job.excerpts.size());
  }
  return outcome;
}

TrialResult Worker::trial(const Problem& problem, const Program& program, TrialOptions options) {
  ensure(problem.expected.size() == problem.outputs.size(), "a trial lacks its expected outputs");
  Programs programs{&program};
  if (!problem.yardstick.image.empty()) {
    programs.push_back(&problem.yardstick);
  }
  const Job job{.action = Job::Action::Trial,
                .duration_us = microseconds(options.window),
                .give_up_above = options.give_up_above};
  protocol::Reply reply = session_->perform(job, problem, programs);
  const auto* failed = std::get_if<protocol::Failed>(&reply);
  if (failed != nullptr && failed->program == 0) {
    return failed->failure;
  }
  return expect<Timing>(std::move(reply));
}

std::vector<Standing> Worker::race(const Problem& problem, std::span<const Program> programs,
                                   Seconds duration) {
  ensure(!programs.empty(), "a race has no programs");
  Programs entrants;
  for (const Program& program : programs) {
    entrants.push_back(&program);
  }
  const Job job{.action = Job::Action::Race, .duration_us = microseconds(duration)};
  auto standings = expect<protocol::Standings>(session_->perform(job, problem, entrants));
  ensure_count(standings.size(), programs.size());
  return standings;
}

std::vector<double> Worker::profile(const Problem& problem, const Program& program,
                                    Seconds duration) {
  const Job job{.action = Job::Action::Profile, .duration_us = microseconds(duration)};
  return expect<protocol::Steps>(session_->perform(job, problem, {&program}));
}

}  // namespace whet
