// The example of firmware, built by gcc and run by qemu: its model, and its port of whet's worker.
#include <atomic>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <termios.h>

#include "installed.h"
#include "models.h"
#include "whet/search/problem.h"
#include "whet/support/text.h"

namespace whet::testing {
namespace {

const std::string example = WHET_SOURCE_DIR "/examples/firmware";
const std::string qemu = "qemu-system-arm -M mps2-an386 -nodefaults -display none -icount shift=7";

/// The master of a pseudo-terminal that passes bytes as they are.
struct Terminal {
  int master = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::string path;
  int slave = -1;  ///< Kept open, so that the master sees no hang-up between two users.

  Terminal() {
    REQUIRE((::grantpt(master) == 0 && ::unlockpt(master) == 0));
    path = ::ptsname(master);
    slave = ::open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC);
    termios settings{};
    ::tcgetattr(slave, &settings);
    ::cfmakeraw(&settings);
    ::tcsetattr(slave, TCSANOW, &settings);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    ::close(slave);
    ::close(master);
  }
};

/// A board behind a serial cable that is none too good.
class CabledBoard {
 public:
  explicit CabledBoard(const std::string& firmware) {
    const std::string monitor = folder_ / "monitor";
    REQUIRE((::mkfifo((monitor + ".in").c_str(), S_IRWXU) == 0 &&
             ::mkfifo((monitor + ".out").c_str(), S_IRWXU) == 0));
    Words command = split(qemu, " ");
    command.insert(command.end(),
                   {"-kernel", firmware, "-monitor", "pipe:" + monitor, "-chardev",
                    "serial,id=cable,path=" + at_board_.path, "-serial", "chardev:cable"});
    qemu_.emplace(command);
    relay_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
  }

  std::string runner() const { return "serial:" + at_host_.path + "@921600"; }
  int mishaps() const { return mishaps_; }

 private:
  // Each happens once so many bytes have gone its way.
  static constexpr int64_t lost_to_board = 700;
  static constexpr int64_t lost_to_host = 1500;
  static constexpr int64_t reset = 9000;

  void relay(const std::stop_token& stop) {
    std::array<pollfd, 2> ends{{{at_host_.master, POLLIN, 0}, {at_board_.master, POLLIN, 0}}};
    std::array<int64_t, 2> passed{};
    while (!stop.stop_requested()) {
      constexpr int patience_ms = 20;
      ::poll(ends.data(), ends.size(), patience_ms);
      for (size_t from = 0; from < ends.size(); ++from) {
        char byte = 0;
        if ((ends[from].revents & POLLIN) == 0 || ::read(ends[from].fd, &byte, 1) != 1) {
          continue;
        }
        if (++passed[from] == (from == 0 ? lost_to_board : lost_to_host)) {
          ++mishaps_;
          continue;
        }
        write_all(ends[1 - from].fd, {&byte, 1});
        if (from == 0 && passed[from] == reset) {
          const int monitor = ::open((folder_ / "monitor.in").c_str(), O_WRONLY | O_CLOEXEC);
          mishaps_ += write_all(monitor, "system_reset\n") ? 1 : 0;
          ::close(monitor);
        }
      }
    }
  }

  TemporaryFolder folder_;
  Terminal at_host_;
  Terminal at_board_;
  std::optional<Process> qemu_;
  std::atomic<int> mishaps_ = 0;
  std::jthread relay_;
};

TEST_CASE_METHOD(Installed, "The example's firmware prints what the reference computes") {
  const Graph graph = graph_of(read_file(WHET_SOURCE_DIR "/examples/kws.json"));
  Random random(0);
  const std::vector inputs{random_tensor(graph.inputs()[0].value.type, random, 0)};
  const std::string features = file("features", std::string(inputs[0].bytes()));
  Words command = split(qemu + " -no-reboot -serial stdio", " ");
  command.insert(command.end(), {"-kernel", build(example) / "classify", "-device",
                                 "loader,addr=0x21000000,file=" + features});
  const std::string scores = output_of(command);
  CHECK(scores == fmt::format("{}\n", fmt::join(evaluate(graph, inputs)[0].words(), "\n")));
}

TEST_CASE_METHOD(Installed, "Tuning through a serial port survives lost bytes and a reset") {
  const CabledBoard board(build(example) / "worker");
  const auto on_board = [&](Words words) {
    words.insert(words.begin(), whet_program);
    words.insert(words.end(),
                 {"--target", "cortex-m4", "--runner", board.runner(), "--json", "--verbose"});
    return Process(words).wait();
  };
  const std::string model = file("model.json", dense(8, 16, 32, /*quantized=*/true));
  const Outcome tuning = on_board({"tune", model, "--db", log, "--trials", "12"});
  CAPTURE(tuning.err);
  REQUIRE(tuning.status == 0);
  CHECK(board.mishaps() == 3);
  CHECK_THAT(tuning.err, contains("is sent again") && contains("the board was reset"));
  const Json tuned = Json::parse(tuning.out);
  CHECK(tuned["trials"] == 12);
  CHECK(tuned["failed"] == 0);

  // gcc's build of the firmware counts what whet's own does.
  const Json emulated =
      whet_json({"bench", model, "--db", log, "--target", "cortex-m4", "--runner", "emulate"});
  CHECK(std::llround(1000 * tuned["tuned_us"].get<double>()) == emulated["instructions"]);

  const std::string large = file("large.json", dense(1, 512, 512, /*quantized=*/true));
  const Outcome refusal = on_board({"tune", large, "--db", log, "--trials", "2"});
  CHECK(refusal.status == 0);
  CHECK_THAT(refusal.err, contains("dense_0 is too large for the board"));
  CHECK_THAT(on_board({"check", large}).err,
             contains("the whole model is too large for the board"));
}

}  // namespace
}  // namespace whet::testing
