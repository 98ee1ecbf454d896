#include "whet/measure/worker.h"

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <numeric>

#include <unistd.h>

#include "kernels.h"
#include "testing.h"
#include "whet/measure/protocol.h"
#include "whet/support/file.h"
#include "whet/support/random.h"

namespace whet::testing {
namespace {

using Cause = Fault::Cause;

constexpr const char* executable = WHET_BINARY_DIR "/whet-worker";

WorkerOptions options_with(const std::string& runner = "") {
  return {.runner = runner, .executable = executable, .retry_pause = Seconds(0)};
}

Problem copying(const Tensor& input, const Tensor& expected) {
  return {.inputs = {input},
          .outputs = {expected.type()},
          .expected = {expected},
          .yardstick = program_of({.elements = static_cast<int32_t>(input.type().bytes() / 4)})};
}

/// The integers from `first` up, in rows of 8.
Tensor counting(int64_t elements = 16, Word first = 0) {
  std::vector<Word> values(elements);
  std::iota(values.begin(), values.end(), first);
  return Tensor::of_words({DType::I32, {elements / 8, 8}}, values);
}

Problem copying(const Tensor& input = counting()) {
  return copying(input, input);
}

/// Empty if the trial passes.
std::string fault_of(Worker& worker, const Problem& problem, const Program& program) {
  const TrialResult result = worker.trial(problem, program);
  return std::holds_alternative<Fault>(result) ? std::get<Fault>(result).message : "";
}

bool passes(Worker& worker, const Problem& problem = copying()) {
  return fault_of(worker, problem, problem.yardstick).empty();
}

TEST_CASE("a worker describes its machine") {
  const WorkerInfo info = Worker(options_with()).info();
  CHECK(info.protocol == protocol::version);
  CHECK(info.cores >= 1);
  CHECK(info.memory_bytes > 0);
#if defined(__x86_64__)
  CHECK(info.architecture == "x86_64");
  const auto has = [&](const char* name) { return std::ranges::count(info.features, name) == 1; };
  CHECK(has("sse2"));
  CHECK(has("avx2") == static_cast<bool>(__builtin_cpu_supports("avx2")));
  CHECK(has("avx512bw") == static_cast<bool>(__builtin_cpu_supports("avx512bw")));
  CHECK(has("avx512vnni") == static_cast<bool>(__builtin_cpu_supports("avx512vnni")));
#endif
  CHECK(Worker(options_with(fmt::format("'{}' --emulated", executable))).info().emulated);
}

TEST_CASE("a run is given up at its deadline, and the worker serves again") {
  Worker worker(options_with());
  worker.set_deadline({Clock::now(), Seconds(0.05)});
  CHECK_THROWS_AS(worker.try_run(copying(), program_of({Quirk::Hangs})), OutOfTime);
  CHECK_THROWS_AS(passes(worker), OutOfTime);
  worker.set_deadline({});
  CHECK(passes(worker));
}

TEST_CASE("data that is sent in several parts arrives whole") {
  constexpr int32_t elements = 3 << 20;
  Worker worker(options_with());
  const Tensor input = counting(elements);
  CHECK((worker.run(copying(input), program_of({.elements = elements})).outputs[0] == input));
}

TEST_CASE("the gaps of an output are not compared, and may not be written") {
  Worker worker(options_with());
  Problem problem = copying();
  problem.yardstick = {};
  problem.gaps = Tensor({DType::Bool, {16}}, std::string(15, '\0') + '\1');
  CHECK(fault_of(worker, problem, program_of({Quirk::SkipsLastElement})) == "");
  CHECK_THAT(fault_of(worker, problem, program_of({})), contains("element 15 of its output"));
}

TEST_CASE("a run returns its outputs, or its status") {
  Worker worker(options_with());
  const auto quirk = GENERATE(Quirk::None, Quirk::UsesTwoThreads);
  CHECK(worker.run(copying(), program_of({quirk})).outputs == std::vector{counting()});
  CHECK(worker.run(copying(counting(0)), program_of({quirk, 0})).outputs ==
        std::vector{counting(0)});

  const RunResult rejected = worker.run(copying(), program_of({Quirk::RejectsIndex}));
  CHECK(rejected.status == Status::IndexOutOfRange);
  CHECK(rejected.outputs.empty());
  CHECK_THROWS_AS(worker.run(copying(), program_of({Quirk::Traps})), InternalError);
}

TEST_CASE("a faulty candidate costs one trial, and its fault is told in words") {
  struct Row {
    Quirk quirk;
    Cause cause;
    const char* words;
  };
  const std::vector<Row> rows{
      {Quirk::Traps, Cause::Crash, "SIG"},
      {Quirk::Hangs, Cause::Hang, "no result after"},
      {Quirk::ReadsPastInput, Cause::Crash, "SIGSEGV at byte 64 of input 0, whose size is 64"},
      {Quirk::ReadsBeforeInput, Cause::Crash, "SIGSEGV at byte -4 of input 0"},
      {Quirk::WritesPastOutput, Cause::Crash, "SIGSEGV at byte 64 of output 0"},
      {Quirk::WritesPastWorkspace, Cause::Wrong, "wrote to byte 100 of the workspace"},
      {Quirk::WritesInput, Cause::Wrong, "overwrote byte 8 of input 0"},
      {Quirk::WritesConstants, Cause::Wrong, "overwrote byte 4 of the constants"},
      {Quirk::SkipsLastElement, Cause::Wrong, "output 0 [1, 7] is -1, expected 15 (1 of 16"},
      {Quirk::NeedsCleanWorkspace, Cause::Wrong, "output 0 [0, 0] is"},
      {Quirk::NeedsAlignedOutput, Cause::Crash, "SIG"},
      {Quirk::NeedsLargeStack, Cause::Crash, "overflowed a stack of 128 KB"},
      {Quirk::RejectsIndex, Cause::Wrong, "status 1"},
  };
  Worker worker(options_with());
  for (const Row& row : rows) {
    CAPTURE(row.quirk);
    const TrialResult result = worker.trial(copying(), program_of({row.quirk}));
    REQUIRE(std::holds_alternative<Fault>(result));
    CHECK(std::get<Fault>(result).cause == row.cause);
    CHECK_THAT(std::get<Fault>(result).message, contains(row.words));
    CHECK(passes(worker));
  }
}

TEST_CASE("an audit notices outputs that depend on a buffer's place or past") {
  Worker worker(options_with());
  const RunOutcome sound =
      worker.audit(copying(), program_of({.idle_loops = 1}), {{0, 2}, {98, 5}, {200, 1}});
  CHECK(std::get<RunResult>(sound).outputs == std::vector{counting()});
  CHECK(std::get<RunResult>(sound).workspace_bytes == 100);
  CHECK(std::get<RunResult>(sound).excerpts == std::vector{Bytes(std::string(2, unwritten_byte)),
                                                           Bytes(std::string{unwritten_byte, '\0'}),
                                                           Bytes()});
  for (const Quirk quirk : {Quirk::NeedsCleanWorkspace, Quirk::SkipsLastElement}) {
    CHECK(std::holds_alternative<RunResult>(worker.try_run(copying(), program_of({quirk}))));
    CHECK_THAT(std::get<Fault>(worker.audit(copying(), program_of({quirk}))).message,
               contains("what they held before"));
  }
}

TEST_CASE("an unwritten element is caught even if it is expected to equal the poison") {
  Worker worker(options_with());
  const Problem ending_in_all_ones = copying(counting(16, -16));
  CHECK_THAT(fault_of(worker, ending_in_all_ones, program_of({Quirk::SkipsLastElement})),
             contains("expected -1"));
}

TEST_CASE("floats may differ by 1e-4 of the largest finite one, and integers not at all") {
  Worker worker(options_with());
  const auto agree = [&](float got, float expected) {
    const auto beside_others = [](float value) {
      return Tensor::of_floats({4}, std::vector{-100.0F, INFINITY, NAN, value});
    };
    return passes(worker, copying(beside_others(got), beside_others(expected)));
  };
  CHECK(agree(1.009F, 1));
  CHECK(agree(-0.0F, 0));
  CHECK(agree(-NAN, NAN));
  CHECK_FALSE(agree(1.011F, 1));
  CHECK_FALSE(agree(NAN, 1));
  CHECK_FALSE(agree(1, NAN));
  CHECK_FALSE(agree(-INFINITY, INFINITY));
  CHECK_FALSE(agree(3e38F, INFINITY));

  for (const DType type : {DType::I8, DType::U8, DType::I16, DType::I64}) {
    const Word top = max_of(type);
    const Problem problem =
        copying(Tensor::of_words({type, {4}}, std::vector<Word>{0, top, 0, 0}),
                Tensor::of_words({type, {4}}, std::vector<Word>{0, top - 1, 0, 0}));
    CHECK_THAT(fault_of(worker, problem, problem.yardstick),
               contains(fmt::format("[1] is {}, expected {}", top, top - 1)));
  }
}

TEST_CASE("times are compared with the yardstick's, or the first program's") {
  Worker worker(options_with());
  const Program quick = program_of({});
  const Program slow = program_of({.idle_loops = GENERATE(50'000, 5'000'000)});
  Problem problem = copying();
  CHECK(std::get<Timing>(worker.trial(problem, slow)).ratio > 1);
  // A loser does not get its window.
  const TrialOptions endless{.give_up_above = 1.5, .window = Seconds(1e6)};
  CHECK(std::get<Timing>(worker.trial(problem, slow, endless)).ratio > 1.5);
  problem.yardstick = slow;
  CHECK(std::get<Timing>(worker.trial(problem, quick)).ratio < 1);
  problem.yardstick = {};
  CHECK(std::get<Timing>(worker.trial(problem, quick)).ratio == 1);

  const auto standings = worker.race(problem, std::vector{slow, quick}, Seconds(0.02));
  REQUIRE(standings.size() == 2);
  CHECK(standings[0].ratio == 1);
  CHECK(standings[1].ratio < 1);
  CHECK(standings[1].ratio_low <= standings[1].ratio);
  CHECK(standings[1].ratio_high >= standings[1].ratio);
  CHECK(standings[1].min_us <= standings[1].median_us);
}

TEST_CASE("a faulty yardstick is not blamed on the candidate") {
  Worker worker(options_with());
  Problem problem = copying();
  problem.yardstick = program_of({Quirk::Traps});
  CHECK_THROWS_AS(worker.trial(problem, program_of({})), InternalError);
}

TEST_CASE("a profile has a time for each step") {
  Worker worker(options_with());
  const auto steps = worker.profile(copying(), program_of({Quirk::MarksThreeSteps}), Seconds(0.01));
  CHECK(steps.size() == 3);
  CHECK(worker.profile(copying(), program_of({}), Seconds(0)).empty());
}

TEST_CASE("cold problems rotate among copies of the constants") {
  Worker worker(options_with());
  Problem problem = copying();
  const Program watchful = program_of({Quirk::RejectsMovedConstants});
  CHECK(fault_of(worker, problem, watchful).empty());
  problem.cold_bytes = GENERATE(uint64_t{1000}, uint64_t{1} << 40);
  CHECK(passes(worker, problem));
  CHECK_THAT(fault_of(worker, problem, watchful), contains("status 1"));
}

TEST_CASE("data crosses the link once, unless it had to make room") {
  const TemporaryFolder folder;
  constexpr int elements = 25'000;
  const auto tensors_sent = [&](uint64_t cache_bytes) {
    WorkerOptions options =
        options_with(fmt::format("tee '{}' | '{}'", (folder / "sent").string(), executable));
    options.cache_bytes = cache_bytes;
    {
      Worker worker(options);
      for (const Word first : {0, 0, 1, 0}) {
        CHECK(passes(worker, copying(counting(elements, first))));
      }
    }
    return std::lround(std::filesystem::file_size(folder / "sent") / (4.0 * elements) - 0.4);
  };
  CHECK(tensors_sent(1 << 20) == 2);
  CHECK(tensors_sent(1000) == 3);
}

TEST_CASE("a lost link is retried, and never blamed on the program") {
  const TemporaryFolder folder;
  // The first connection drops in the middle of a request.
  const auto dropping = [&](const std::string& afterwards) {
    return options_with(
        fmt::format("if mkdir '{0}' 2>/dev/null; then head -c 50 | '{1}'; else {2}; fi",
                    (folder / "once").string(), executable, afterwards));
  };
  SECTION("it comes back") {
    Worker worker(dropping(fmt::format("'{}'", executable)));
    CHECK(passes(worker));
  }
  SECTION("it stays down") {
    Worker worker(dropping("echo no route to the board >&2; exit 255"));
    CHECK_THROWS_AS(passes(worker), EnvironmentError);
    CHECK_THROWS_WITH(passes(worker), contains("status 255") && contains("no route to the board"));
  }
}

TEST_CASE("a busy worker is not taken for a lost one") {
  WorkerOptions options = options_with();
  options.longest_silence = Seconds(1);
  options.shortest_hang = Seconds(1.5);
  Worker worker(options);
  CHECK(std::get<Fault>(worker.trial(copying(), program_of({Quirk::Hangs}))).cause == Cause::Hang);
}

TEST_CASE("the time allowed grows with the yardstick's") {
  WorkerOptions options = options_with();
  options.shortest_hang = Seconds(0);
  Worker worker(options);
  Problem problem = copying();
  problem.yardstick = program_of({.idle_loops = 100'000'000});
  CHECK(passes(worker, problem));
}

TEST_CASE("a runner that starts no proper worker is refused in words") {
  const auto start = [](const std::string& runner, Seconds silence = Seconds(30)) {
    WorkerOptions options = options_with(runner);
    options.longest_silence = silence;
    return Worker(options);
  };
  CHECK_THROWS_AS(start("true"), EnvironmentError);
  CHECK_THROWS_WITH(start("/no/such/runner"), contains("status 127") && contains("it said"));
  CHECK_THROWS_WITH(start(fmt::format("echo Welcome aboard; '{}'", executable)),
                    contains("printed \"Welcome aboard\""));
  CHECK_THROWS_WITH(start("echo whet-worker protocol 0"), contains("speaks protocol 0"));
  CHECK_THROWS_WITH(start(fmt::format("echo {}{}; yes", protocol::greeting, protocol::version)),
                    contains("something other than a message"));
  CHECK_THROWS_WITH(start("cat >/dev/null", Seconds(0.1)), contains("silent for 0.1 s"));
  CHECK_THROWS_WITH(Worker({.executable = "/no/such/worker"}), contains("'/no/such/worker'"));
}

TEST_CASE("a worker that cannot do a job says why, and is replaced") {
  Worker worker(options_with());
  Program greedy = program_of({});
  greedy.workspace_bytes = uint64_t{1} << 60;
  CHECK_THROWS_WITH(worker.trial(copying(), greedy), contains("too little memory"));
  CHECK_THROWS_WITH(worker.run(copying(), {}), contains("outside its image"));
  CHECK(passes(worker));
}

TEST_CASE("a worker is out of reach of Ctrl-C, and ends with its link") {
  const TemporaryFolder folder;
  pid_t id = 0;
  {
    const Worker worker(options_with(
        fmt::format("echo $$ >'{}'; exec '{}'", (folder / "id").string(), executable)));
    id = std::stoi(read_file(folder / "id"));
    CHECK(getpgid(id) == id);
  }
  CHECK(kill(id, 0) == -1);
  CHECK(std::system(fmt::format("true | '{}' >/dev/null", executable).c_str()) == 0);
}

TEST_CASE("a damaged message is read as some message, or refused") {
  const protocol::Request request = protocol::Job{.action = protocol::Job::Action::Race,
                                                  .programs = {{.image = "code", .constants = 7}},
                                                  .inputs = {{.shape = {2, 3}}}};
  const std::string body =
      protocol::frame_of(request).joined().substr(sizeof(protocol::FrameHeader));
  const auto read_back = [](const std::string& bytes) {
    const Bytes held(bytes);
    const Rope again = protocol::frame_of(protocol::parse_body<protocol::Request>(held));
    return again.joined().substr(sizeof(protocol::FrameHeader));
  };
  CHECK(read_back(body) == body);
  CHECK_THROWS_AS(read_back(body + "x"), protocol::Malformed);
  Random random(1);
  for (size_t i = 0; i < body.size(); ++i) {
    CHECK_THROWS_AS(read_back(body.substr(0, i)), protocol::Malformed);
    std::string damaged = body;
    damaged[i] = static_cast<char>(random.bits());
    try {
      const std::string again = read_back(damaged);
      CHECK(again == damaged);
    } catch (const protocol::Malformed&) {
      SUCCEED("refused");
    }
  }
}

}  // namespace
}  // namespace whet::testing
