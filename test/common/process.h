// Runs programs as a user would.
#pragma once

#include <string>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testing.h"
#include "whet/support/file.h"

namespace whet::testing {

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended the process.
  std::string out;
  std::string err;
};

/// A running program, looked for in PATH, with its output captured. It is killed at the end of the
/// scope unless it was waited for.
class Process {
 public:
  explicit Process(std::vector<std::string> command) {
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (std::string& word : command) {
      words.push_back(word.data());
    }
    words.push_back(nullptr);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, (folder_ / "out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&files, 2, (folder_ / "err").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    const int error = posix_spawnp(&id_, words.front(), &files, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    ensure(error == 0, "cannot start " + command.front());
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (id_ != 0) {
      kill(id_, SIGKILL);
      waitpid(id_, nullptr, 0);
    }
  }

  void send(int signal) const { ensure(id_ != 0 && kill(id_, signal) == 0, "no such process"); }

  Outcome wait() {
    int status = 0;
    ensure(id_ != 0 && waitpid(id_, &status, 0) == id_, "no such process");
    id_ = 0;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(folder_ / "out"),
            read_file(folder_ / "err")};
  }

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
};

inline const std::string whet_program = WHET_BINARY_DIR "/whet";

inline Outcome run_whet(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), whet_program);
  return Process(std::move(arguments)).wait();
}

}  // namespace whet::testing
