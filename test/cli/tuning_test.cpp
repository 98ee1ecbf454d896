// Tuning, and finding the records again.
#include <csignal>
#include <fstream>
#include <regex>
#include <thread>

#include <fmt/format.h>

#include "desk.h"
#include "models.h"
#include "whet/database/database.h"
#include "whet/search/problem.h"
#include "whet/support/npy.h"

namespace whet::testing {
namespace {

const std::string kws = WHET_SOURCE_DIR "/examples/kws.json";

std::set<std::string> matches(const Json& result) {
  std::set<std::string> found;
  for (const Json& task : result.at("tasks")) {
    found.insert(task.at("match").get<std::string>());
  }
  return found;
}

/// The traces of the trials, verdicts apart.
std::multiset<std::string> trials_in(const std::filesystem::path& log) {
  std::multiset<std::string> traces;
  if (std::filesystem::exists(log)) {
    const Database database({&log, 1});
    for (const Record& record : database.records()) {
      if (!record.confirmed) {
        traces.insert(record.trace);
      }
    }
  }
  return traces;
}

void await_trials(const std::string& log, size_t count) {
  for (int turn = 0; turn < 6000 && trials_in(log).size() < count; ++turn) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST_CASE_METHOD(Desk, "Records serve other weights, other names and each layer alone") {
  const std::string library = folder / "kws.so";
  CHECK(run_whet({"compile", kws, "-o", library, "--require-tuned"}).status == 1);
  CHECK_FALSE(std::filesystem::exists(library));

  const Json tuned = whet_json({"tune", kws, "--db", log, "--trials", "12"});
  CHECK(tuned.at("trials") == 12);
  CHECK(tuned.at("wrong") == 0);
  CHECK(tuned.at("tuned_us") > 0);
  const std::set<std::string> all{"model"};
  CHECK(matches(whet_json({"compile", kws, "--db", log, "-o", library, "--require-tuned"})) == all);

  std::string text = std::regex_replace(read_file(kws), std::regex(R"("seed": )"), "$&9");
  text = std::regex_replace(text, std::regex("wise"), "other");
  const std::string retrained = file("retrained.json", text);
  CHECK(matches(whet_json({"tasks", retrained, "--db", log})) == all);
  CHECK(matches(whet_json({"tasks", retrained, "--db", log, "--equality", "exact"}))
            .contains("none"));

  for (const auto& [window, groups] : {std::pair(1, 1), std::pair(3, 64)}) {
    const std::string layer =
        file("layer.json", description({25, 5, 64, 64, window, 1, groups, true, -128, "relu"}));
    CHECK(matches(whet_json({"tasks", layer, "--db", log})) == all);
  }
}

TEST_CASE_METHOD(Desk, "Under the anchor equality, a record serves another epilogue") {
  const std::string tuned = file("tuned.json", dense(12, 20, 36));
  const std::string other = file("other.json", dense(12, 20, 36, false, "relu6"));
  whet_text({"tune", tuned, "--db", log, "--trials", "4"});
  const Json miss = whet_json({"tasks", other, "--db", log}).at("tasks").at(0);
  CHECK(miss.at("match") == "none");
  CHECK_THAT(miss.at("explanation").get<std::string>(), contains("--equality anchor"));
  whet_text({"compile", other, "--db", log, "--equality", "anchor", "--require-tuned", "-o",
             folder / "other.o"});
}

TEST_CASE_METHOD(Desk, "A tuner that was killed goes on where it stopped") {
  const std::string model = file("model.json", dense(24, 40, 64));
  const int signal = GENERATE(SIGKILL, SIGTERM, SIGINT);
  Process first({whet_program, "tune", model, "--db", log, "--trials", "100000", "--json"});
  await_trials(log, signal == SIGKILL ? 50 : 5);
  first.send(signal);
  const Outcome outcome = first.wait();
  const size_t before = trials_in(log).size();
  CHECK(outcome.status == (signal == SIGKILL ? -SIGKILL : 130));
  if (signal != SIGKILL) {
    CHECK(Json::parse(outcome.out).at("trials") == before);
  }

  const size_t more = signal == SIGKILL ? 50 : 5;
  whet_text({"tune", model, "--db", log, "--trials", std::to_string(more)});
  const std::multiset<std::string> traces = trials_in(log);
  CHECK(traces.size() == before + more);
  CHECK(std::ranges::adjacent_find(traces) == traces.end());
}

TEST_CASE_METHOD(Desk, "A model may be exported again while it is tuned") {
  const auto weights = [](uint64_t seed) {
    Random random(seed);
    return encode_npy(random_tensor({DType::F32, {96, 96}}, random, 0));
  };
  const std::string path = file("w.npy", weights(1));
  const std::string model = file("model.json", description(R"({"name": "x", "shape": [8, 96]})", R"(
      {"op": "dense", "name": "y", "inputs": ["x", {"file": "w.npy"}]})"));
  Process tuner({whet_program, "tune", model, "--db", log, "--trials", "40", "--json"});
  await_trials(log, 1);
  std::ofstream(path) << weights(2);  // Into the same file, as an exporter does.
  const Outcome outcome = tuner.wait();
  REQUIRE(outcome.status == 0);
  CHECK(Json::parse(outcome.out).at("failed") == 0);
}

TEST_CASE_METHOD(Desk, "A printed trace replays in a new process") {
  Convolution layer{16, 16, 128, 32, 3, 2};
  layer.quantized = true;
  const std::string model = file("conv.json", description(layer));
  const std::string by_hand = file("by hand.trace", R"(
      compute_inline epilogue
      split anchor i0 8 -> n i0    # The batch, of extent 1.
      fuse anchor n i0 -> m
      fuse anchor m i1 -> m
      fuse anchor r0 r1 -> k
      fuse anchor k r2 -> k
      split anchor m 4 -> m row
      split anchor i2 LANES -> i2 lane
      split anchor k GROUP -> k group
      reorder anchor m i2 k row lane group
      unroll anchor row
      vectorize anchor lane
      tensorize anchor group INTRINSIC)");
  const auto with = [&](const char* lanes, const char* group, const char* intrinsic) {
    std::string text = std::regex_replace(read_file(by_hand), std::regex("LANES"), lanes);
    text = std::regex_replace(text, std::regex("GROUP"), group);
    return file(intrinsic, std::regex_replace(text, std::regex("INTRINSIC"), intrinsic));
  };
  const auto emit = [&](const std::string& trace, const char* form) {
    return whet_text({"replay", model, "--task", "conv_0", "--target", "intel-cascade-lake",
                      "--trace", trace, "--emit", form});
  };
  const std::string original = with("16", "4", "vpdpbusd.512");
  const std::string assembly = emit(original, "asm");
  CHECK_THAT(assembly, contains("vpdpbusd"));
  CHECK(emit(file("printed.trace", emit(original, "trace")), "asm") == assembly);

  const std::string runnable =
      host_target().has("sse2") ? with("4", "2", "pmaddwd.128") : with("4", "4", "sdot");
  CHECK(whet_json({"replay", model, "--task", "conv_0", "--trace", runnable}).at("verified") ==
        true);
}

TEST_CASE_METHOD(Desk, "An illegal trace is an error by hand, and a warning in a log") {
  const std::string model = file("model.json", dense(12, 20, 36));
  const Outcome refused = run_whet({"replay", model, "--task", "dense_0", "--trace",
                                    file("bad.trace", "\n\nvectorize anchor r0")});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, contains("bad.trace: line 3: vectorize: 'r0' is a reduction"));

  whet_text({"tune", model, "--db", log, "--trials", "3"});
  const std::regex verdict(R"(("confirmed":true.*"trace":"))");
  write_file(log, std::regex_replace(read_file(log), verdict, "$1unroll anchor gone\\n"));
  const Outcome outcome = run_whet({"tasks", model, "--db", log, "--json"});
  CHECK_THAT(outcome.err, contains("no longer applies") && contains("no loop 'gone'"));
  CHECK(matches(Json::parse(outcome.out)).contains("model"));
}

TEST_CASE_METHOD(Desk, "Tuning for a machine that is not there is refused") {
  const Outcome outcome = run_whet({"tune", kws, "--db", log, "--target", "rv64gcv"});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains("riscv64") && contains("--runner"));
}

TEST_CASE_METHOD(Desk, "A benchmark times the model and each task") {
  const Json result = whet_json({"bench", kws, "--time", "0.1"});
  CHECK(result.at("min_us") > 0);
  CHECK(result.at("median_us") >= result.at("min_us"));
  CHECK(result.at("tasks").size() == tasks_of(read_file(kws)).size());
}

}  // namespace
}  // namespace whet::testing
