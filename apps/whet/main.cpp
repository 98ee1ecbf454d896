#include <csignal>
#include <exception>
#include <system_error>

#include <nlohmann/json.hpp>

#include "command_line.h"
#include "output.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/mapping.h"
#include "whet/support/roles.h"

namespace whet::cli {
namespace {

Status fail(Status status, std::string_view message) {
  log::write(log::Level::Error, message);
  return status;
}

Status run_within_ceilings(const Invocation& invocation) {
  try {
    return invocation.command->run(invocation.options);
  } catch (const DoesNotFit& error) {
    if (invocation.options.json) {
      print_json({{"fits", false},
                  {"least_size", error.least().size},
                  {"least_workspace", error.least().workspace}});
    }
    return fail(Status::GateFailed, error.what());
  }
}

Status run(std::span<char*> arguments) {
  try {
    const FileRoles job;
    const std::optional<Invocation> invocation = parse_command_line(arguments);
    const Status status = invocation ? run_within_ceilings(*invocation) : Status::Done;
    finish_output();
    return status;
  } catch (const UserError& error) {
    return fail(Status::BadInput, error.what());
  } catch (const EnvironmentError& error) {
    return fail(Status::Failed, error.what());
  } catch (const std::system_error& error) {
    return fail(Status::Failed, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Status::Failed, "out of memory");
  } catch (const std::exception& error) {
    return fail(Status::Failed,
                fmt::format("{}\n  this is a bug in whet: please report it", error.what()));
  }
}

}  // namespace
}  // namespace whet::cli

int main(int argc, char** argv) {
  // A limit on file sizes should fail a write, as a full disk does, and not end the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  whet::exit_on_truncated_mappings(static_cast<int>(whet::cli::Status::BadInput));
  return static_cast<int>(whet::cli::run({argv, static_cast<size_t>(argc)}));
}
