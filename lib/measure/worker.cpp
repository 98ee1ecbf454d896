#include "whet/measure/worker.h"

#include <array>
#include <optional>
#include <thread>

#include "connection.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

using protocol::Job;
using Programs = std::vector<const Program*>;

double microseconds(Seconds time) {
  return time.count() * 1e6;
}

std::vector<std::string> command_of(const WorkerOptions& options) {
  const bool emulates = options.runner == "emulate";
  if (!options.runner.empty() && !emulates) {
    return {"/bin/sh", "-c", options.runner};
  }
  std::vector<std::string> command{
      options.executable.empty()
          ? std::filesystem::read_symlink("/proc/self/exe").replace_filename("whet-worker")
          : options.executable};
  if (emulates || options.on_gpu) {
    command.emplace_back(emulates ? "--emulate-gpu" : "--gpu");
  }
  return command;
}

protocol::Array array_of(const TensorType& type, protocol::BlobId values) {
  using enum protocol::Array::Kind;
  const auto integer_kind = min_of(type.dtype) < 0 ? Signed : Unsigned;
  return {.kind = is_float(type.dtype) ? Float : integer_kind,
          .element_bytes = static_cast<uint8_t>(size_of(type.dtype)),
          .shape = type.shape,
          .values = values};
}

protocol::Code code_of(const Program& program, Connection& connection) {
  protocol::Code code{.image = program.image,
                      .entry_offset = program.entry_offset,
                      .constants = connection.store(program.constants),
                      .workspace_bytes = program.workspace_bytes,
                      .launches = program.launches,
                      .library_name = program.library_name,
                      .library_call = program.library_call};
  if (!program.library.empty()) {
    code.library = connection.store(program.library, Connection::Content::Library);
  }
  return code;
}

/// Sends the data that `job` needs, and returns it with references to that.
Job with_data(Job job, const Problem& problem, const Programs& programs, Connection& connection) {
  const auto store = [&](const Tensor& tensor) {
    return connection.store(Rope(tensor.shared_bytes()));
  };
  for (const Tensor& input : problem.inputs) {
    job.inputs.push_back(array_of(input.type(), store(input)));
  }
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const bool checked = job.action == Job::Action::Trial;
    job.outputs.push_back(array_of(problem.outputs[i], checked ? store(problem.expected[i]) : 0));
  }
  for (const auto& [place, start] : problem.starts) {
    job.outputs[place].start = store(start);
  }
  if (problem.gaps) {
    job.outputs.front().gaps = store(*problem.gaps);
  }
  // The yardstick is the last. Asking for it first keeps the others from pushing it out.
  job.programs.resize(programs.size());
  for (size_t i = programs.size(); i-- > 0;) {
    job.programs[i] = code_of(*programs[i], connection);
  }
  job.cold_bytes = problem.cold_bytes;
  return job;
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

}  // namespace

/// A succession of connections to one machine.
class Worker::Session {
 public:
  explicit Session(WorkerOptions options)
      : options_(std::move(options)), command_(command_of(options_)) {
    try {
      info_ = connection_.emplace(command_, options_, deadline_).info();
    } catch (const LinkLost& lost) {
      throw EnvironmentError("cannot start the worker '{}': {}", name(), lost.what());
    }
  }

  const WorkerInfo& info() const { return info_; }

  void set_deadline(const Deadline& deadline) {
    deadline_ = deadline;
    if (connection_) {
      connection_->set_deadline(deadline);
    }
  }

  protocol::Reply perform(Job job, const Problem& problem, const Programs& programs) {
    constexpr int attempts = 5;
    job.shortest_hang_us = microseconds(options_.shortest_hang);
    job.longest_run_us = microseconds(options_.longest_run);
    for (int failures = 0;; ++failures) {
      deadline_.enforce();
      try {
        return attempt(job, problem, programs);
      } catch (const OutOfTime&) {
        connection_.reset();
        throw;
      } catch (const LinkLost& lost) {
        connection_.reset();
        if (failures + 1 == attempts) {
          throw EnvironmentError("lost the worker '{}', and gave up after {} attempts: {}", name(),
                                 attempts, lost.what());
        }
        log::warning("lost the worker '{}', and will connect again: {}", name(), lost.what());
        std::this_thread::sleep_for(
            std::min(options_.retry_pause * (1 << failures), deadline_.left()));
      }
    }
  }

 private:
  const std::string& name() const {
    return options_.runner.empty() ? command_.front() : options_.runner;
  }

  protocol::Reply attempt(const Job& job, const Problem& problem, const Programs& programs) {
    if (!connection_) {
      const WorkerInfo& found = connection_.emplace(command_, options_, deadline_).info();
      if (found.architecture != info_.architecture || found.features != info_.features) {
        throw LinkLost("it now runs on another kind of machine");
      }
    }
    protocol::Reply reply = connection_->ask(with_data(job, problem, programs, *connection_));
    if (const auto* refused = std::get_if<protocol::Refused>(&reply)) {
      connection_.reset();
      throw EnvironmentError("the worker '{}' gave up: {}", name(), refused->reason);
    }
    if (std::holds_alternative<protocol::Failed>(reply)) {
      connection_.reset();
    }
    return reply;
  }

  WorkerOptions options_;
  std::vector<std::string> command_;
  Deadline deadline_;
  std::optional<Connection> connection_;
  WorkerInfo info_;
};

Worker::Worker(WorkerOptions options) : session_(std::make_unique<Session>(std::move(options))) {}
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
