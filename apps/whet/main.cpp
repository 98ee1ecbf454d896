#include <csignal>
#include <exception>
#include <system_error>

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

Status run(std::span<char*> arguments) {
  try {
    const FileRoles job;
    const std::optional<Invocation> invocation = parse_command_line(arguments);
    const Status status = invocation ? invocation->command->run(invocation->options) : Status::Done;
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
