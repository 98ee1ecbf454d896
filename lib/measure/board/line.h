#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "whet/support/deadline.h"
#include "whet/target/target.h"

namespace whet::board {

/// A stream of bytes to a board and back. All its members throw LinkLost if it breaks.
class Line {
 public:
  virtual ~Line() = default;

  virtual void write(std::string_view bytes) = 0;
  /// What has arrived, as soon as anything has. Empty if nothing does in time.
  virtual std::string read(Seconds patience) = 0;
  /// How long to wait for an answer, if so many bytes must cross first.
  virtual Seconds patience_for(size_t bytes) const = 0;
  /// How long it takes so many bytes to cross, and the board to say what it makes of them.
  virtual Seconds time_to_settle(size_t bytes) const = 0;
  /// Does what it can to restart a board that does not answer.
  virtual void reset() = 0;
};

/// What a runner starts with that names a serial port.
inline constexpr std::string_view serial_mark = "serial:";

/// `name` is a device's path, and perhaps "@" and a rate in baud. Throws UserError for a bad rate.
std::unique_ptr<Line> open_serial_port(std::string_view name);

/// Starts qemu with a board that can run the target's code. Throws EnvironmentError if there is no
/// qemu.
std::unique_ptr<Line> start_emulator(const Target& target);

}  // namespace whet::board
