// What the commands make of alternatives, and of limits on memory.
#include "desk.h"
#include "layers.h"
#include "models.h"

namespace whet::testing {
namespace {

TEST_CASE_METHOD(Desk, "A pruned model's log also serves it when it has been trained again") {
  const std::string pruned = file("pruned.json", description(PrunedLayers{}));
  const Json tuned = whet_json({"tune", pruned, "--db", log, "--trials", "12"});
  CHECK(tuned.at("trials") == 12);
  CHECK(tuned.at("tasks").at(0).at("name") == "conv_0.live");
  CHECK(tuned.at("tasks").at(3).at("count") == 0);

  for (const int live : {5, 12, 32}) {
    const std::string model = file("again.json", description(PrunedLayers{.live = live}));
    const Json compiled =
        whet_json({"compile", model, "--db", log, "-o", folder / "m.so", "--require-tuned"});
    CHECK(compiled.at("checked") == true);
    CHECK(compiled.at("tasks").at(0).at("name") == "conv_0");
  }
  for (const char* task : {"conv_1", "conv_1.live"}) {
    CHECK(whet_json({"replay", pruned, "--db", log, "--task", task}).at("verified") == true);
  }
  CHECK_THAT(whet_text({"query", pruned, "--db", log, "--task", "conv_1"}),
             contains("conv_1.live"));
  CHECK_THAT(whet_text({"bench", pruned, "--db", log, "--time", "0.05"}),
             contains("tuned, dead channels"));
  whet_text({"report", pruned, "--db", log, "--log-only", "-o", folder / "page.html"});
  CHECK_THAT(read_file(folder / "page.html"), contains("dead channels") && contains("conv_0*"));
}

TEST_CASE_METHOD(Desk, "A race decides on an alternative once, and all commands follow it") {
  const std::string model = file("planar.json", planar_layers(24));
  const auto verdicts = [&] {
    std::vector<std::string> traces;
    const Json found = whet_json({"query", "--db", log});
    for (const Json& record : found.at("records")) {
      if (const std::string trace = record.at("trace"); trace.starts_with("decide taken")) {
        traces.push_back(trace + record.at("date").get<std::string>());
      }
    }
    return traces;
  };
  whet_text({"tune", model, "--db", log, "--trials", "14"});
  const std::vector<std::string> first = verdicts();
  REQUIRE(first.size() == 1);
  whet_text({"tune", model, "--db", log, "--trials", "1"});
  CHECK(verdicts() == first);

  const bool is_taken = first[0].starts_with("decide taken = 1");
  CHECK(
      whet_json({"tasks", model, "--db", log, "--plan"}).at("plan").at("steps").at(0).at("task") ==
      (is_taken ? "conv_0.last" : "conv_0"));
  CHECK(whet_json({"compile", model, "--db", log, "-o", folder / "m.so", "--require-tuned"})
            .at("checked") == true);
}

TEST_CASE_METHOD(Desk, "tune --top prunes only what it has tuned") {
  const std::string one = file("one.json", dense(24, 40, 64));
  const std::string other = file("other.json", dense(24, 40, 32));
  const auto records_of = [&](const std::string& model) {
    return whet_json({"query", model, "--db", log}).at("records");
  };
  whet_text({"tune", other, "--db", log, "--trials", "5"});
  const Json before = records_of(other);
  whet_text({"tune", one, "--db", log, "--trials", "8", "--top", "2"});
  CHECK(records_of(one).size() == 2);
  CHECK(records_of(one).at(0).at("confirmed") == true);
  CHECK(records_of(other) == before);
}

TEST_CASE_METHOD(Desk, "bench adds up equal tasks, and sorts them, on request") {
  const std::string model = file("model.json", description(R"({"name": "x", "shape": [64, 4]})", R"(
      {"op": "softmax", "name": "a", "inputs": ["x"]},
      {"op": "dense", "name": "b", "inputs": ["a", {"shape": [512, 4], "seed": 1}]},
      {"op": "dense", "name": "c", "inputs": ["b", {"shape": [512, 512], "seed": 2}]},
      {"op": "dense", "name": "y", "inputs": ["c", {"shape": [512, 512], "seed": 3}]})"));
  const std::string table = whet_text({"bench", model, "--time", "0.05", "--sum", "--sort"});
  CHECK(table.substr(table.find('\n') + 1).starts_with("dense_2 x2"));
  CHECK_THAT(table, !contains("dense_3"));
  CHECK(whet_json({"bench", model, "--time", "0.05", "--sum"}).at("tasks").size() == 4);
}

struct LimitDesk : Desk {
  /// By default, this target takes Winograd's algorithm for bytes, and widens the weights.
  Words compile{
      "compile",
      file("conv.json",
           description(Convolution{
               .height = 16, .width = 16, .channels = 64, .filters = 64, .quantized = true})),
      "--target",
      "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell",
      "-o",
      folder / "conv.o"};

  Words with(const std::string& flag, const std::string& value) const {
    Words words = compile;
    words.insert(words.end(), {flag, value});
    return words;
  }
};

TEST_CASE_METHOD(LimitDesk, "A limit on the size is met by giving up larger weights") {
  CHECK(whet_json(compile).at("weight_bytes") > 64 << 10);
  CHECK(whet_json(with("--max-size", "1M")) == whet_json(compile));
  CHECK(whet_json(with("--max-size", "64K")).at("weight_bytes") < 40 << 10);
}

TEST_CASE_METHOD(LimitDesk, "A limit on the workspace is met by keeping only a few rows") {
  compile[1] = file("layers.json", description(PrunedLayers{.live = 32}));
  constexpr int64_t whole_tensor = int64_t{5} * 6 * 32 * sizeof(float);
  CHECK(whet_json(compile).at("workspace_bytes") >= 2 * whole_tensor);
  const Json fitted = whet_json(with("--max-workspace", std::to_string(whole_tensor)));
  CHECK(fitted.at("workspace_bytes") <= whole_tensor);
  CHECK_THAT(fitted.at("tasks").at(1).at("explanation").get<std::string>(),
             contains("conv_0.lines"));
}

TEST_CASE_METHOD(LimitDesk, "A limit that cannot be met is answered with the least that can") {
  const auto [flag, key] = GENERATE(std::pair("--max-size", "least_size"),
                                    std::pair("--max-workspace", "least_workspace"));
  compile[1] = file("pruned.json",
                    description(PrunedLayers{.quantized = true, .live = 32, .last_window = 3}));
  Words words = with(flag, "16");
  words.emplace_back("--json");
  const Outcome refusal = run_whet(words);
  CHECK(refusal.status == 1);
  CHECK_FALSE(std::filesystem::exists(folder / "conv.o"));
  const int64_t least = Json::parse(refusal.out).at(key);
  CHECK_THAT(refusal.err, contains(fmt::format("{} {}", flag, least)));
  CHECK(run_whet(with(flag, std::to_string(least))).status == 0);
  CHECK(run_whet(with(flag, std::to_string(least - 1))).status == 1);
}

TEST_CASE_METHOD(LimitDesk, "A limit that is no number of bytes is refused") {
  for (const char* text : {"K", "1.5M", "12KiBs", "99999999999999999999", "9999999999999G"}) {
    const Outcome outcome = run_whet(with("--max-size", text));
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, contains("not a number of bytes"));
  }
}

}  // namespace
}  // namespace whet::testing
