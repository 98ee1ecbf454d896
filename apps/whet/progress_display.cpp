// Between frames the cursor rests at the top of the view, so "erase all below" removes the view
// however the terminal has wrapped it since. That order waits in stderr's buffer: whatever is
// written next, a frame or a warning, carries it out first.
#include "progress_display.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

constexpr double seconds_between_frames = 0.1;
constexpr double seconds_between_lines = 2;
/// The first line is erased by itself: tmux saves the screen when all is erased from its corner.
constexpr const char* erase_below = "\r\x1b[K\x1b[B\x1b[J\x1b[A";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_watched() {
  return log::shows(log::Level::Note) && isatty(STDERR_FILENO) == 1 &&
         environment("TERM") != "dumb" && environment("CI").empty();
}

Screen current_screen() {
  Screen screen{.colour = environment("NO_COLOR").empty()};
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    screen.columns = size.ws_col;
    screen.rows = size.ws_row;
  }
  return screen;
}

void draw(const std::vector<std::string>& lines) {
  // Wrapping is off meanwhile: a line that proves too wide would put the count of lines out.
  const std::string frame =
      fmt::format("\x1b[?7l{}\n\x1b[{}A\x1b[?7h", join(lines, "\n"), lines.size());
  // A terminal that has gone away is no reason to stop tuning.
  static_cast<void>(std::fputs(frame.c_str(), stderr));
  static_cast<void>(std::fflush(stderr));
  static_cast<void>(std::fputs(erase_below, stderr));
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : live_(is_watched()), next_seconds_(live_ ? 0 : seconds_between_lines) {
  static std::array<char, 1 << 16> buffer;
  live_ = live_ && std::setvbuf(stderr, buffer.data(), _IOFBF, buffer.size()) == 0;
}

ProgressDisplay::~ProgressDisplay() {
  if (live_) {
    static_cast<void>(std::fflush(stderr));
    static_cast<void>(std::setvbuf(stderr, nullptr, _IONBF, 0));
  }
}

void ProgressDisplay::show(const Progress& progress) {
  if (progress.seconds < next_seconds_) {
    return;
  }
  if (live_) {
    draw(progress_view(progress, current_screen()));
    next_seconds_ = progress.seconds + seconds_between_frames;
  } else {
    log::note("{}", progress_line(progress));
    next_seconds_ = progress.seconds + std::max(seconds_between_lines, progress.seconds / 10);
  }
}

}  // namespace whet::cli
