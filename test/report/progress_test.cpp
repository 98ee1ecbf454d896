#include "whet/report/progress.h"

#include "testing.h"
#include "whet/support/text.h"

namespace whet {
namespace {

using testing::contains;

struct Running {
  std::vector<Task> tasks{30};
  Progress progress{.trials = 300, .seconds = 15, .share_spent = 0.25};

  Running() {
    for (size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].name = fmt::format("conv_{}", i);
      const auto time = static_cast<double>(i + 1);
      progress.tasks.push_back(
          {.task = &tasks[i], .trials = 10, .default_us = 2 * time, .best_us = time});
    }
  }

  std::string view(const Screen& screen = {}) const {
    return join(progress_view(progress, screen), "\n");
  }
};

TEST_CASE_METHOD(Running, "The view has a bar, the time left, the rate and the slowest tasks") {
  CHECK_THAT(view(), contains("[============   ") && contains("25%  15s, 45s left") &&
                         contains("300 trials (20/s); sum 465 us, from 930 us") &&
                         contains("conv_29   30.0 us     2.00x   60.0 us      10") &&
                         !contains("conv_0") && contains("and 22 more"));
}

TEST_CASE_METHOD(Running, "The share spent gives the time left, and no limit gives none") {
  progress.share_spent = 0.75;
  CHECK_THAT(progress_line(progress), contains("15s, 5.0s left"));
  progress.share_spent.reset();
  CHECK_THAT(view(), contains("until it converges") && !contains("left"));
}

TEST_CASE_METHOD(Running, "The view fits any screen, and obeys no name") {
  tasks.back().name = "\x1b[2J\n" + std::string(200, 'x');
  const int columns = GENERATE(2, 20, 40, 80, 300);
  const int rows = GENERATE(2, 7, 8, 24, 100);
  const std::vector<std::string> lines = progress_view(progress, {columns, rows});
  CHECK(!lines.empty());
  CHECK(std::ssize(lines) <= rows / 2);
  for (const std::string& line : lines) {
    CHECK(std::ssize(line) < columns);
    CHECK(line.find_first_of("\x1b\n") == std::string::npos);
  }
}

}  // namespace
}  // namespace whet
