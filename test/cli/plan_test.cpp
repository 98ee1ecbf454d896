// What the commands make of a model's plan.
#include "desk.h"
#include "models.h"

namespace whet::testing {
namespace {

struct PlanDesk : Desk {
  std::string branches = file("branches.json", description(R"({"name": "x", "shape": [6, 8]})", R"(
      {"op": "dense", "name": "a", "inputs": ["x", {"shape": [13, 8], "seed": 1}]},
      {"op": "dense", "name": "b", "inputs": ["x", {"shape": [16, 8], "seed": 2}]},
      {"op": "concat", "name": "y", "inputs": ["a", "b"]})"));
  std::string tied = file("tied.json", description(R"({"name": "x", "shape": [4, 128]})", R"(
      {"op": "dense", "name": "a", "inputs": ["x", {"shape": [128, 128], "seed": 1}],
       "activation": "relu"},
      {"op": "dense", "name": "b", "inputs": ["a", {"shape": [128, 128], "seed": 1},
                                                   {"shape": [128], "seed": 2}]},
      {"op": "dense", "name": "y", "inputs": ["b", {"shape": [128, 128], "seed": 1}]})"));
};

TEST_CASE_METHOD(PlanDesk, "tasks --plan prints what compile builds") {
  CHECK_THAT(whet_text({"tasks", branches, "--plan"}),
             contains("b1+52") && contains("6x16, strides 29 1") && contains("2 steps"));

  const Json plan = whet_json({"tasks", tied, "--plan"}).at("plan");
  const Json compiled = whet_json({"compile", tied, "-o", folder / "tied.so"});
  CHECK(plan.at("steps").size() == 3);
  CHECK(plan.at("weight_bytes") == compiled.at("weight_bytes"));
  CHECK(plan.at("workspace_bytes") == compiled.at("workspace_bytes"));
  CHECK_FALSE(whet_json({"tasks", tied}).contains("plan"));
}

TEST_CASE_METHOD(PlanDesk, "A library has one copy of a matrix that three layers use") {
  constexpr int64_t matrix_bytes = int64_t{128} * 128 * sizeof(float);
  const Words target =
      GENERATE(Words{}, Words{"--target", "nvidia/nvidia-a100", "--runner", "emulate"});
  Words command{"compile", tied, "-o", folder / "tied.so"};
  command.insert(command.end(), target.begin(), target.end());
  const Json compiled = whet_json(command);
  CHECK(compiled.at("checked") == true);
  CHECK(compiled.at("weight_bytes") >= matrix_bytes);
  CHECK(compiled.at("weight_bytes") < 2 * matrix_bytes);
}

TEST_CASE_METHOD(PlanDesk, "A concatenation in place is listed, but needs no tuning") {
  CHECK(whet_json({"tasks", branches}).at("tasks").at(2).at("match") == "none");
  CHECK(whet_json({"tune", branches, "--db", log, "--trials", "4"}).at("tasks").size() == 2);

  const Json concatenation = whet_json({"tasks", branches, "--db", log}).at("tasks").at(2);
  const std::string name = concatenation.at("name");
  CHECK(concatenation.at("match") == "model");
  CHECK_THAT(run_whet({"query", branches, "--db", log, "--task", name, "--target", "host"}).err,
             contains("it needs none"));
  CHECK(whet_json({"compile", branches, "--db", log, "--require-tuned", "-o", folder / "b.so"})
            .at("untuned") == 0);
  CHECK(whet_json({"bench", branches, "--time", "0.05"}).at("tasks").at(2).at("us") == 0);
  CHECK(whet_json({"replay", branches, "--task", name}).at("verified") == true);
  CHECK(whet_json({"replay", branches, "--task", "dense_1"}).at("verified") == true);
  CHECK(whet_json({"report", branches, "--db", log, "--time", "0.05", "-o", folder / "b.html"})
            .at("measured") == true);
}

TEST_CASE_METHOD(PlanDesk, "The name of a concatenation in place stands for its twin that is not") {
  const std::string model = file("twins.json", description(R"({"name": "x", "shape": [6, 16]})", R"(
      {"op": "dense", "name": "a", "inputs": ["x", {"shape": [16, 16], "seed": 1}]},
      {"op": "dense", "name": "b", "inputs": ["x", {"shape": [16, 16], "seed": 2}]},
      {"op": "concat", "name": "ab", "inputs": ["a", "b"]},
      {"op": "dense", "name": "c", "inputs": ["ab", {"shape": [16, 32], "seed": 3}]},
      {"op": "concat", "name": "y", "inputs": ["c", "x"]})"));
  const Json tasks = whet_json({"tasks", model}).at("tasks");
  REQUIRE(tasks.at(1).at("count") == 2);
  for (const Json& task : tasks) {
    whet_text({"tune", model, "--db", log, "--task", task.at("name"), "--trials", "1"});
  }
  CHECK(whet_json({"compile", model, "--db", log, "-o", folder / "twins.o"}).at("untuned") == 0);
}

TEST_CASE_METHOD(PlanDesk,
                 "Large weights give the same library with no place for temporary files") {
  const std::string model = file("large.json", dense(1, 3000, 3000));
  const std::string library = folder / "large.a";
  whet_text({"compile", model, "--no-check", "-o", library});
  const Hash streamed = Hash::of(read_file(library));
  const Outcome outcome = Process({"env", "TMPDIR=" + (folder / "absent").string(), whet_program,
                                   "compile", model, "--no-check", "-o", library})
                              .wait();
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, contains("the weights stay in memory"));
  CHECK(Hash::of(read_file(library)) == streamed);
}

TEST_CASE_METHOD(PlanDesk, "replay prints the loop IR") {
  CHECK_THAT(whet_text({"replay", tied, "--task", "dense_0", "--emit", "ir"}),
             contains("store") && contains("table0"));
}

TEST_CASE_METHOD(PlanDesk, "tune says what its time did not suffice for") {
  const Outcome outcome = run_whet({"tune", branches, "--db", log, "--time", "0.0001", "--json"});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err,
             contains("not measured: dense_0, dense_1") && contains("not timed as a whole"));
  const Json result = Json::parse(outcome.out);
  CHECK(result.at("unmeasured") == Json{"dense_0", "dense_1"});
  CHECK(result.at("tuned_us").is_null());
}

}  // namespace
}  // namespace whet::testing
