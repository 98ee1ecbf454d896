#include <array>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "line.h"
#include "process.h"
#include "whet/support/file.h"
#include "whet/support/text.h"

namespace whet::board {
namespace {

constexpr int64_t usual_baud = 115200;
/// With its start bit and its stop bit, and if it must be escaped.
constexpr double most_bits_per_byte = 20;
constexpr Seconds adapters_delay{0.05};
/// For a slow core to go through its memory.
constexpr Seconds longest_answer{1};
constexpr Seconds reset_pulse{0.1};

speed_t speed_of(int64_t baud) {
  static const std::map<int64_t, speed_t> speeds{
      {9600, B9600},       {19200, B19200},     {38400, B38400},     {57600, B57600},
      {115200, B115200},   {230400, B230400},   {460800, B460800},   {921600, B921600},
      {1000000, B1000000}, {2000000, B2000000}, {3000000, B3000000}, {4000000, B4000000}};
  if (!speeds.contains(baud)) {
    std::vector<int64_t> known;
    for (const auto& [rate, speed] : speeds) {
      known.push_back(rate);
    }
    throw UserError("a serial port's rate, after its '@', must be one of {}",
                    fmt::join(known, ", "));
  }
  return speeds.at(baud);
}

class SerialPort final : public Line {
 public:
  SerialPort(const std::string& path, int64_t baud) : baud_(baud) {
    const speed_t speed = speed_of(baud);
    // Opening must not wait for a modem's carrier.
    port_ = Descriptor(::open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
    termios settings{};
    require(port_.get() >= 0);
    if (::tcgetattr(port_.get(), &settings) != 0) {
      throw LinkLost("it is no serial port");
    }
    if (::flock(port_.get(), LOCK_EX | LOCK_NB) != 0) {
      throw LinkLost("another program is using the port");
    }
    ::cfmakeraw(&settings);
    ::cfsetspeed(&settings, speed);
    settings.c_cflag = (settings.c_cflag | CLOCAL | CREAD) & ~(CRTSCTS | CSTOPB);
    settings.c_iflag &= ~IXOFF;
    require(::tcsetattr(port_.get(), TCSANOW, &settings) == 0);
    ::tcflush(port_.get(), TCIOFLUSH);
  }

  void write(std::string_view bytes) override {
    // What a board that is stuck does not take is as good as lost on the way.
    while (!bytes.empty() && is_ready(POLLOUT, patience_for(bytes.size()))) {
      const ssize_t count = ::write(port_.get(), bytes.data(), bytes.size());
      require(count >= 0 || errno == EAGAIN);
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }

  std::string read(Seconds patience) override {
    if (!is_ready(POLLIN, patience)) {
      return {};
    }
    std::array<char, 4096> block;
    const ssize_t count = ::read(port_.get(), block.data(), block.size());
    if (count == 0) {
      throw LinkLost("the port has closed");
    }
    require(count > 0 || errno == EAGAIN);
    return {block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  }

  Seconds patience_for(size_t bytes) const override {
    return longest_answer + time_to_settle(bytes);
  }

  Seconds time_to_settle(size_t bytes) const override {
    return adapters_delay +
           Seconds(most_bits_per_byte * static_cast<double>(bytes) / static_cast<double>(baud_));
  }

  /// Debug probes reset their board on a break, and ESP32 boards while RTS is set and DTR is not.
  /// A port may have none of these, so their errors mean nothing.
  void reset() override {
    const int ready = TIOCM_DTR;
    const int request = TIOCM_RTS;
    ::ioctl(port_.get(), TIOCMBIC, &ready);
    ::ioctl(port_.get(), TIOCMBIS, &request);
    ::ioctl(port_.get(), TIOCSBRK);
    std::this_thread::sleep_for(reset_pulse);
    ::ioctl(port_.get(), TIOCCBRK);
    ::ioctl(port_.get(), TIOCMBIS, &ready);
  }

 private:
  static void require(bool has_worked) {
    if (!has_worked) {
      throw LinkLost("{}", last_system_error());
    }
  }

  bool is_ready(short event, Seconds patience) const {
    pollfd port{port_.get(), event, 0};
    return wait_for({&port, 1}, patience);
  }

  Descriptor port_;
  int64_t baud_;
};

}  // namespace

std::unique_ptr<Line> open_serial_port(std::string_view name) {
  const size_t mark = name.rfind('@');
  const int64_t baud = mark == std::string_view::npos
                           ? usual_baud
                           : parse_integer(name.substr(mark + 1)).value_or(0);
  return std::make_unique<SerialPort>(std::string(name.substr(0, mark)), baud);
}

}  // namespace whet::board
