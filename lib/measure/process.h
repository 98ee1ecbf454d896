#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poll.h>
#include <sys/types.h>
#include <unistd.h>

#include "whet/measure/worker.h"
#include "whet/support/error.h"

namespace whet {

/// The other end has gone, fallen silent or talked nonsense. Another attempt may fare better.
class LinkLost : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  int get() const { return number_; }

 private:
  int number_;
};

/// Whether any of `watched` becomes ready in time.
bool wait_for(std::span<pollfd> watched, Seconds patience);

/// A child in a session of its own, spoken to through its stdin and stdout. Whatever waits for it
/// throws LinkLost, quoting its stderr, if it ends or if no byte moves for `longest_silence`.
class Process {
 public:
  enum class Ending : bool { AfterAMoment, AtOnce };

  Process(std::vector<std::string> command, Seconds longest_silence,
          Ending ending = Ending::AfterAMoment);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Closes the child's stdin, and kills its process group if that does not end it.
  ~Process();

  /// Past it, whatever waits throws OutOfTime.
  void set_deadline(const Deadline& deadline) { deadline_ = deadline; }

  void write(std::string_view bytes);
  std::string read(uint64_t count);
  /// Whatever comes first, or nothing if the child says nothing for so long.
  std::string read_some(Seconds patience);
  /// Up to and including the next newline, but at most `limit` bytes.
  std::string read_line(size_t limit);

 private:
  /// Waits for the child, takes what it has written and gives it what it accepts of `outgoing`.
  void exchange(std::string_view& outgoing);
  void receive_errors();
  /// Returns the wait status.
  int stop();
  [[noreturn]] void lose(std::string_view what) const;

  Seconds longest_silence_;
  Ending ending_;
  Deadline deadline_;
  Descriptor link_;
  Descriptor errors_;
  pid_t id_ = 0;
  std::string incoming_;
  std::string last_errors_;
};

}  // namespace whet
