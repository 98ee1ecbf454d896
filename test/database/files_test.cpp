#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.h"
#include "whet/database/merge.h"
#include "whet/support/file.h"
#include "whet/support/log.h"
#include "whet/support/random.h"

namespace whet::testing {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// Kept for good: every later whet must read it.
const fs::path version1 = WHET_SOURCE_DIR "/test/database/version1.jsonl";

/// These tests provoke thousands of warnings. Those of the command line check their words.
struct QuietFolder : TemporaryFolder {
  QuietFolder() { log::set_level(log::Level::Error); }
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  REQUIRE_THAT(text, contains(from));
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string merged(const Paths& inputs, const std::optional<Pruning>& pruning = {}) {
  const TemporaryFolder folder;
  merge_logs(inputs, folder / "out", pruning);
  return read_file(folder / "out");
}

TEST_CASE("A log of version 1 is read, and written again byte for byte") {
  const Database database = load(version1);
  REQUIRE(database.records().size() == 2);
  const Record& failed = database.records().front();
  CHECK(failed.failure == Failure{"timeout", "no answer in \"2 s\""});
  CHECK(failed.emulated);
  CHECK(failed.target->abi == "lp64d");

  const Record& best = database.records().back();
  CHECK(best.workload.structure == Hash{0x0123456789abcdef, 0x0123456789abcdef});
  CHECK(best.workload.exact == Hash{0x1111111111111111, 0x2222222222222222});
  CHECK(best.workload.anchor == Hash{0xaaaaaaaaaaaaaaaa, 0xbbbbbbbbbbbbbbbb});
  CHECK(*best.target == Target{"x86_64-unknown-linux-gnu",
                               "haswell",
                               {"avx", "avx2", "fma"},
                               "",
                               "",
                               "büro",
                               {"x", "cpu"},
                               4});
  CHECK(best.trace == "first\nsecond\n");
  CHECK(best.required == Features{"avx2"});
  CHECK(best.intrinsics == std::vector<std::string>{"pmaddwd"});
  CHECK(best.latency_us == 2.625);
  CHECK(best.ratio == 0.75);
  CHECK(best.date == Date(std::chrono::milliseconds(1'740'830'400'250)));
  CHECK(best.elapsed_s == 1.75);
  CHECK(best.confirmed);
  CHECK_THAT(database.texts().at(best.workload.structure), contains("in0: i8[64]\n"));
  CHECK(merged({version1}) == read_file(version1));
}

TEST_CASE("Dates are RFC 3339") {
  const Date noon(std::chrono::seconds(1'740'830'400));
  CHECK(parse_date("2025-03-01T12:00:00Z") == noon);
  CHECK(parse_date("2025-03-01 13:30:00.000000999+01:30") == noon);
  CHECK(parse_date("2025-02-28T23:00:00-1300") == noon);
  for (const char* bad : {"", "2025-03-01", "2025-02-30T12:00:00Z", "2025-03-01T12:00:00",
                          "2025-03-01T24:00:00Z", "01/03/2025 12:00:00Z", "1969-12-31T23:59:59Z"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_date(bad));
  }
}

TEST_CASE("Any text survives in a log, and other bytes do not damage it") {
  const QuietFolder folder;
  std::string awkward = R"(é {"format":"whet-log",)";
  for (int c = 0; c < 128; ++c) {
    awkward += static_cast<char>(c);
  }
  CHECK(traces_in(append_to(folder / "log", {{.trace = awkward}, {.trace = "a\xff"}})) ==
        Traces{awkward, "a?"});
}

TEST_CASE("A log that is cut at any byte loses only the torn line, and takes more") {
  const QuietFolder folder;
  const std::string whole =
      read_file(append_to(folder / "whole", {{.trace = "a"}, {.trace = "é"}}));
  const std::string other = read_file(append_to(folder / "other", {{.trace = "new"}}));
  const size_t end_of_a = whole.find('\n', whole.find('\n') + 1);
  for (size_t cut = 0; cut <= whole.size(); ++cut) {
    CAPTURE(cut);
    const fs::path log = folder / std::to_string(cut);
    Traces expected{"a", "é"};
    expected.resize((cut >= end_of_a ? 1 : 0) + (cut >= whole.size() - 1 ? 1 : 0));
    std::ofstream(log) << whole.substr(0, cut);
    REQUIRE(traces_in(log) == expected);

    expected.emplace_back("new");
    REQUIRE(traces_in(append_to(log, {{.trace = "new"}})) == expected);
    std::ofstream(log) << whole.substr(0, cut) << other;
    REQUIRE(traces_in(log) == expected);
    REQUIRE(load(log).texts().size() == 1);
  }
}

TEST_CASE("Editors and version control do no harm to records") {
  const QuietFolder folder;
  const std::string log = read_file(version1);
  const std::string mark = "\xEF\xBB\xBF";
  const std::vector<std::string> variants{
      mark + replaced(log, "\n", "\r\n") + mark + log,
      replaced(log, "\n", "\n \t\n\n  "),
      replaced(log, "\n", "\r"),
      replaced(replaced(log, "\":", "\": "), "ü", "\\u00fc"),
      replaced(log, ":1,", ":1.0,"),
      "<<<<<<< HEAD\n" + log + "=======\n" + log + ">>>>>>> theirs\n",
      std::string(4096, '\0') + log,
      log + std::string(17 << 20, '[') + "\n" + log,
  };
  for (const std::string& variant : variants) {
    CAPTURE(variant.substr(0, 80));
    write_file(folder / "log", variant);
    CHECK(merged({folder / "log"}) == log);
  }
}

TEST_CASE("A record with an invalid field is skipped") {
  const QuietFolder folder;
  const auto [from, to] = GENERATE(table<std::string, std::string>({
      {"2.625", "-1"},
      {"2.625", "1e999"},
      {"2.625", "\"2.625\""},
      {"0.75", "0"},
      {"0.75", "NaN"},
      {"\"threads\":4", "\"threads\":4294967297"},
      {"[\"avx2\"]", "[2]"},
      {"\"requires\":[\"avx2\"],", ""},
      {"12:00:00.25", "noon"},
  }));
  write_file(folder / "log", replaced(read_file(version1), from, to));
  CHECK(traces_in(folder / "log") == Traces{"first\n"});
}

TEST_CASE("A file that is no log is named, and left alone") {
  const QuietFolder folder;
  const auto [content, name] = GENERATE(table<std::string, std::string>({
      {std::string("\x1c\0\0\0TFL3\n\0", 10), "TFLite model"},
      {"\x08\x07\x12\x04torch", "ONNX model"},
      {"{\n  \"inputs\": []\n}\n", "JSON document"},
      {"{}", "JSON document"},
      {R"([{"format":"whet-log","version":1}])", "JSON array"},
      {"{\"input\": [\"llvm\", \"conv2d\"], \"version\": 0.2}\n", "TVM database"},
      {"[0,[[[],[]],[1e10],{}]]\n", "TVM database"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {std::string(2 << 20, 'x'), "another kind"},
  }));
  const fs::path file = folder / "file";
  write_file(file, content);
  const auto is_named = contains("not a tuning log");
  CHECK_THROWS_WITH(load(file), contains(name));
  CHECK_THROWS_WITH(LogWriter(file), is_named);
  CHECK_THROWS_WITH(merge_logs(Paths{version1}, file), is_named);
  CHECK_THROWS_WITH(merge_logs(Paths{file}, folder / "out"), is_named);
  CHECK(read_file(file) == content);
  CHECK_FALSE(fs::exists(folder / "out"));
}

TEST_CASE("A log that cannot be read or written is refused") {
  const QuietFolder folder;
  const fs::path log = append_to(folder / "log", {});
  CHECK(traces_in(log).empty());
  fs::permissions(log, fs::perms::owner_read);
  CHECK_THROWS_WITH(LogWriter(log), contains("read-only"));
  CHECK_THROWS_WITH(merge_logs(Paths{version1}, log), contains("read-only"));
  CHECK_THROWS_AS(LogWriter(folder.path()), UserError);
  CHECK_THROWS_AS(LogWriter(folder / "absent/log"), UserError);
  CHECK_THROWS_WITH(load(folder / "absent"), contains("No such file"));
  CHECK_THROWS_WITH(load(folder.path()), contains("directory"));
}

/// Stands in for a full disk: writes stop short at `bytes`, and then fail.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("A full disk leaves the log as it was") {
  const QuietFolder folder;
  const fs::path log = append_to(folder / "log", {{.trace = "a"}});
  const std::string before = read_file(log);
  const auto when_full = [&](auto action) {
    const FileSizeLimit limit(before.size() + 100);
    action();
  };
  LogWriter writer(log);
  const Trial trial{.trace = "b", .workload = dot(8)};
  const auto append = [&] { writer.append(trial.workload, trial.record()); };
  CHECK_THROWS_AS(when_full(append), EnvironmentError);
  CHECK_THROWS_AS(when_full([&] { merge_logs(Paths{log, version1}, log); }), EnvironmentError);
  CHECK(read_file(log) == before);
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);

  append();
  CHECK(traces_in(log) == Traces{"a", "b"});
  CHECK(load(log).texts().size() == 2);
}

TEST_CASE("Tuners on one log lose nothing, even while it is merged in place") {
  constexpr int tuners = 3;
  constexpr int trials = 300;
  const QuietFolder folder;
  const fs::path log = append_to(folder / "log", {});
  std::atomic<int> running = tuners;
  std::vector<std::jthread> threads;
  threads.reserve(tuners);
  for (int tuner = 0; tuner < tuners; ++tuner) {
    threads.emplace_back([&, tuner] {
      LogWriter writer(log);
      for (int i = 0; i < trials; ++i) {
        writer.append(dot(), Trial{.trace = fmt::format("{} {}", tuner, i)}.record());
      }
      --running;
    });
  }
  while (running > 0) {
    CHECK(merge_logs(Paths{log}, log).damaged == 0);
  }
  const MergeCounts counts = merge_logs(Paths{log}, log);
  CHECK(counts.kept == int64_t{tuners} * trials);
  CHECK(counts.duplicates == 0);
}

TEST_CASE("A merge at work keeps nobody waiting, and loses nothing that they write") {
  const QuietFolder folder;
  const fs::path log = folder / "log";
  const bool exists = GENERATE(true, false);
  const bool is_replaced = GENERATE(true, false);
  CAPTURE(exists, is_replaced);
  const fs::path pipe = folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), S_IRWXU) == 0);
  Paths inputs{pipe};
  if (exists) {
    inputs.push_back(append_to(log, {{.trace = "before"}}));
  }
  auto merge = std::async(std::launch::async, [&] { return merge_logs(inputs, log); });
  {
    // This waits for the merge to begin, which then cannot end before the scope does.
    std::ofstream feed(pipe);
    append_to(log, {{.trace = "during"}});
    if (is_replaced) {
      merge_logs(Paths{log}, log);
    }
    feed << read_file(append_to(folder / "other", {{.trace = "other"}}));
  }
  const MergeCounts counts = merge.get();
  Traces traces = traces_in(log);
  std::ranges::sort(traces);
  CHECK(traces == (exists ? Traces{"before", "during", "other"} : Traces{"other"}));
  CHECK(counts.dropped == (exists ? 0 : 1));
  CHECK(counts.duplicates == 0);
}

TEST_CASE("A merge in place keeps the file's rights, and the links to it") {
  const QuietFolder folder;
  const fs::path link = folder / "link";
  const fs::path log = folder / "log";
  fs::create_symlink("log", link);
  merge_logs(Paths{version1}, link);
  const auto rights = [&] {
    struct stat status{};
    REQUIRE(stat(log.c_str(), &status) == 0);
    return std::vector{status.st_uid, status.st_gid, status.st_mode};
  };
  if (geteuid() == 0) {
    constexpr uid_t somebody = 1234;
    REQUIRE(chown(log.c_str(), somebody, somebody + 1) == 0);
  }
  fs::permissions(log, fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write);
  const auto before = rights();
  merge_logs(Paths{link, append_to(folder / "other", {{.trace = "other"}})}, link);
  CHECK(fs::is_symlink(link));
  CHECK(traces_in(log).size() == 3);
  CHECK(rights() == before);
}

TEST_CASE("A merge depends only on the set of records") {
  const QuietFolder folder;
  Random random(7);
  Paths logs{folder / "a", folder / "b", folder / "c"};
  for (int i = 0; i < 200; ++i) {
    const Trial trial{.trace = std::to_string(random.below(6)),
                      .target = random.pick(std::vector{avx2, vnni, arm}),
                      .ratio = random.pick(std::vector{0.1, 1.0 / 3}),
                      .second = static_cast<int>(random.below(3)),
                      .confirmed = random.chance(0.1),
                      .failure = random.chance(0.1) ? "crash" : "",
                      .workload = dot(random.pick(std::vector{8, 16}))};
    append_to(random.pick(logs), {trial});
    append_to(random.pick(logs), {trial});
  }
  const auto pruning = GENERATE(std::optional<Pruning>(), std::optional(Pruning{2}));
  const std::string expected = merged(logs, pruning);
  while (std::ranges::next_permutation(logs).found) {
    CHECK(merged(logs, pruning) == expected);
  }
  write_file(folder / "cat", read_file(logs[2]) + read_file(logs[0]) + read_file(logs[1]));
  CHECK(merged({folder / "cat"}, pruning) == expected);

  const MergeCounts counts = merge_logs(logs, logs[0], pruning);
  CHECK(counts.read == 400);
  CHECK(counts.duplicates >= 200);
  CHECK(counts.kept == std::ssize(traces_in(logs[0])));
  CHECK(counts.workloads == 2);
  CHECK(read_file(logs[0]) == expected);
  CHECK(merged({logs[0], logs[0]}, pruning) == expected);
}

TEST_CASE("Pruning keeps the best of each workload and target") {
  const QuietFolder folder;
  const fs::path log =
      append_to(folder / "log", {
                                    {.trace = "lucky", .ratio = 0.1},
                                    {.trace = "old verdict", .ratio = 0.2, .confirmed = true},
                                    {.trace = "avx2", .ratio = 0.9, .second = 1, .confirmed = true},
                                    {.trace = "crash", .target = vnni, .failure = "crash"},
                                    {.trace = "vnni", .target = vnni, .ratio = 0.95},
                                    {.trace = "arm", .target = arm, .ratio = 0.5},
                                    {.trace = "slow arm", .target = arm, .ratio = 0.6},
                                    {.trace = "keys", .target = avx2 + " -keys=x"},
                                    {.trace = "threads", .target = avx2 + " -num-cores=2"},
                                    {.trace = "workload", .workload = dot(8)},
                                });
  CHECK(merge_logs(Paths{log}, log, Pruning{1}).pruned == 4);
  Traces kept = traces_in(log);
  std::ranges::sort(kept);
  CHECK(kept == Traces{"arm", "avx2", "keys", "threads", "vnni", "workload"});
}

TEST_CASE("What a newer whet wrote is never destroyed") {
  const QuietFolder folder;
  const std::string newer = R"({"format":"whet-log","version":1,"kind":"note"})"
                            "\n"
                            R"({"format":"whet-log","version":2,"kind":"record","x":[]})"
                            "\n";
  const std::string extended =
      replaced(read_file(version1), "\"threads\":4", R"("threads":4,"mhz":9)");
  const fs::path log = folder / "log";
  write_file(log, newer + extended);
  CHECK(traces_in(log).size() == 2);
  CHECK_THROWS_WITH(merge_logs(Paths{version1}, log), contains("would destroy"));
  CHECK(merge_logs(Paths{log, log}, log).newer == 2);
  CHECK(read_file(log) == extended + newer);
  CHECK(merged({log, version1}) == merged({version1, log}));
  CHECK_THAT(merged({log}, Pruning{1}), contains(newer) && contains("\"mhz\":9"));
}

}  // namespace
}  // namespace whet::testing
