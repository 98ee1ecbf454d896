#include "process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "whet/support/file.h"
#include "whet/support/text.h"

namespace whet {
namespace {

constexpr size_t block_bytes = 1 << 16;  ///< Received at a time.

/// Sockets rather than pipes, since writing to a closed one need not raise SIGPIPE.
std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw EnvironmentError("cannot make a socket pair: {}", last_system_error());
  }
  // With more under way, the two sides wait for each other less often. The system may grant less.
  constexpr int buffer_bytes = 1 << 20;
  for (const int end : ends) {
    ::setsockopt(end, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

pid_t spawn(std::vector<std::string>& command, const Descriptor& link, const Descriptor& errors) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, link.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, link.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);

  sigset_t none_blocked;
  sigemptyset(&none_blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none_blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  pid_t id = 0;
  const int error =
      posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw LinkLost("{}", std::generic_category().message(error));
  }
  return id;
}

/// Whether any of `watched` became ready before `deadline`.
bool wait_until(std::span<pollfd> watched, Clock::time_point deadline) {
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    ready = ::poll(watched.data(), watched.size(), std::max<int>(left.count(), 0));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

Clock::time_point after(Seconds time) {
  return Clock::now() + std::chrono::ceil<Clock::duration>(time);
}

/// Appends what has arrived at `source`, which is ready. Returns false at its end.
bool receive(const Descriptor& source, std::string& bytes) {
  std::array<char, block_bytes> block;
  const ssize_t count = ::recv(source.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) {
    bytes.append(block.data(), count);
  }
  return count > 0 || (count < 0 && errno == EAGAIN);
}

std::string describe_ending(int status) {
  return WIFSIGNALED(status)
             ? fmt::format("was ended by a signal ({})", strsignal(WTERMSIG(status)))
             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

bool wait_for(std::span<pollfd> watched, Seconds patience) {
  constexpr Seconds longest{3600};  // What poll() counts in must not overflow.
  return wait_until(watched, after(std::min(patience, longest)));
}

Process::Process(std::vector<std::string> command, Seconds longest_silence, Ending ending)
    : longest_silence_(longest_silence), ending_(ending) {
  auto [link, childs_link] = socket_pair();
  auto [errors, childs_errors] = socket_pair();
  id_ = spawn(command, childs_link, childs_errors);
  link_ = std::move(link);
  errors_ = std::move(errors);
}

Process::~Process() {
  if (id_ != 0) {
    if (ending_ == Ending::AtOnce) {
      ::kill(-id_, SIGKILL);
    }
    stop();
  }
}

void Process::write(std::string_view bytes) {
  while (!bytes.empty()) {
    exchange(bytes);
  }
}

std::string Process::read(uint64_t count) {
  // Room costs nothing until it is filled, but a garbled count could ask for more than there is.
  constexpr uint64_t most_room = 1 << 30;
  incoming_.reserve(std::min(count, most_room) + block_bytes);
  std::string_view nothing;
  while (incoming_.size() < count) {
    exchange(nothing);
  }
  std::string bytes = std::exchange(incoming_, incoming_.substr(count));
  bytes.resize(count);
  return bytes;
}

std::string Process::read_some(Seconds patience) {
  if (pollfd link{link_.get(), POLLIN, 0}; incoming_.empty() && wait_for({&link, 1}, patience)) {
    std::string_view nothing;
    exchange(nothing);
  }
  return std::exchange(incoming_, {});
}

std::string Process::read_line(size_t limit) {
  std::string line;
  while (!line.ends_with('\n') && line.size() < limit) {
    line += read(1);
  }
  return line;
}

void Process::exchange(std::string_view& outgoing) {
  deadline_.enforce();
  const Clock::time_point deadline = after(std::min(longest_silence_, deadline_.left()));
  const short events = outgoing.empty() ? POLLIN : POLLIN | POLLOUT;
  pollfd link{};
  while (link.revents == 0) {
    std::array<pollfd, 2> watched{{{link_.get(), events, 0}, {errors_.get(), POLLIN, 0}}};
    const bool ready = wait_until(watched, deadline);
    link = watched[0];
    if (!ready || (link.revents == 0 && Clock::now() > deadline)) {
      deadline_.enforce();
      stop();
      lose(fmt::format("was silent for {:g} s", longest_silence_.count()));
    }
    if (watched[1].revents != 0) {
      receive_errors();
    }
  }
  if (link.revents != POLLOUT) {
    if (!receive(link_, incoming_)) {
      lose(describe_ending(stop()));
    }
    return;
  }
  const ssize_t count =
      ::send(link_.get(), outgoing.data(), outgoing.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) {
    outgoing.remove_prefix(count);
  } else if (errno != EAGAIN) {
    lose(describe_ending(stop()));
  }
}

void Process::receive_errors() {
  constexpr size_t kept_bytes = 1000;
  if (!receive(errors_, last_errors_)) {
    errors_ = Descriptor();
  }
  last_errors_.erase(0, last_errors_.size() - std::min(last_errors_.size(), kept_bytes));
}

int Process::stop() {
  link_ = Descriptor();
  // A runner such as ssh gets a moment to clean up. Its stderr closes when it is done.
  const Clock::time_point deadline = after(Seconds(1));
  while (errors_.get() >= 0 && Clock::now() < deadline) {
    pollfd errors{errors_.get(), POLLIN, 0};
    if (wait_until({&errors, 1}, deadline)) {
      receive_errors();
    }
  }
  ::kill(-id_, SIGKILL);
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

void Process::lose(std::string_view what) const {
  std::string message = fmt::format("it {}", what);
  for (const std::string& line : split(last_errors_, "\r\n")) {
    message += "\n  it said: " + line;
  }
  throw LinkLost("{}", message);
}

}  // namespace whet
