// Jobs for whet-worker, which does all the work of them itself.
#include <optional>

#include "connection.h"
#include "session.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using protocol::Job;
using Programs = Session::Programs;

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

class ProcessSession final : public Session {
 public:
  explicit ProcessSession(WorkerOptions options)
      : options_(std::move(options)), command_(command_of(options_)) {
    try {
      info_ = connection_.emplace(command_, options_, deadline_).info();
    } catch (const LinkLost& lost) {
      throw EnvironmentError("cannot start the worker '{}': {}", name(), lost.what());
    }
  }

  const WorkerInfo& info() const override { return info_; }

  void set_deadline(const Deadline& deadline) override {
    deadline_ = deadline;
    if (connection_) {
      connection_->set_deadline(deadline);
    }
  }

  protocol::Reply perform(Job job, const Problem& problem, const Programs& programs) override {
    job.shortest_hang_us = Microseconds(options_.shortest_hang).count();
    job.longest_run_us = Microseconds(options_.longest_run).count();
    return with_retries(
        options_, name(), deadline_, [&] { connection_.reset(); },
        [&] { return attempt(job, problem, programs); });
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

}  // namespace

std::unique_ptr<Session> open_process_session(WorkerOptions options) {
  return std::make_unique<ProcessSession>(std::move(options));
}

}  // namespace whet
