// What the check makes of a whet that has bugs: see faulty/faults.cpp.
#include "desk.h"
#include "models.h"
#include "whet/database/database.h"
#include "whet/database/writer.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

/// Its output is 0 whatever the layers before have computed.
const std::string blind_model = description(R"({"name": "x", "shape": [12, 40]})", R"(
    {"op": "dense", "name": "a", "inputs": ["x", {"shape": [80, 40], "seed": 1}]},
    {"op": "dense", "name": "b", "inputs": ["a", {"shape": [96, 80], "seed": 2}]},
    {"op": "dense", "name": "c", "inputs": ["b", {"shape": [64, 96], "seed": 3}]},
    {"op": "reduce_max", "name": "most", "inputs": ["c"], "axes": 1},
    {"op": "greater", "name": "y", "inputs": ["most", 1e30]})");

struct FaultyDesk : Desk {
  std::string library = folder / "model.so";

  static Outcome run_faulty(const std::string& fault, const Words& arguments) {
    Words command{"env", "FAULT=" + fault, WHET_BINARY_DIR "/whet-faulty"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return Process(command).wait();
  }

  void record(const Task& task, const std::string& trace, double latency_us) const {
    LogWriter(log).append(task.key, {.workload = hashes_of(task.key),
                                     .target = std::make_shared<Target>(host_target()),
                                     .trace = trace,
                                     .latency_us = latency_us,
                                     .ratio = latency_us / 10});
  }
};

TEST_CASE_METHOD(FaultyDesk, "compile catches a planted fault, and writes nothing") {
  const auto [fault, words] = GENERATE(table<std::string, std::string>({
      {"kernel", "dense_0 fails its check with the default schedule"},
      {"constant", "dense_0 fails its check with the default schedule"},
      {"stray", "of the constants"},
      {"memory", "right one by one, but linked together"},
  }));
  const std::string ending = GENERATE(".so", ".a");
  const std::string model = file("model.json", blind_model);
  const std::string earlier = file("model" + ending, "an earlier library");
  CAPTURE(fault, ending);

  const Outcome outcome = run_faulty(fault, {"compile", model, "-o", earlier});
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, contains(words));
  CHECK(read_file(earlier) == "an earlier library");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);

  const Outcome check = run_faulty(fault, {"check", model, "--json"});
  CHECK(check.status == 1);
  CHECK(Json::parse(check.out).at("passed") == false);
  CHECK(run_faulty("none", {"compile", model, "-o", earlier}).status == 0);
}

TEST_CASE_METHOD(FaultyDesk,
                 "A wrong weight is caught where the model's own inputs never meet it") {
  const std::string model = file("model.json", description(R"({"name": "x", "shape": [4, 40]})", R"(
      {"op": "clip", "name": "dead", "inputs": ["x"], "min": 0, "max": 0},
      {"op": "reduce_max", "name": "rows", "inputs": ["dead"], "axes": 0, "keep_dims": true},
      {"op": "dense", "name": "y", "inputs": ["rows", {"shape": [32, 40], "seed": 1}]})"));
  const Outcome outcome = run_faulty("constant", {"compile", model, "-o", library});
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, contains("dense_1 fails its check"));
}

TEST_CASE_METHOD(FaultyDesk, "Neither a mask nor the NaNs of some inputs hide a wrong weight") {
  const std::string layer =
      R"({"op": "dense", "name": "b", "inputs": ["a", {"shape": [32, 400], "seed": 1}]},)";
  const std::string operators = GENERATE_COPY(
      R"({"op": "abs", "name": "a", "inputs": ["x"]},)" + layer +
          R"({"op": "add", "name": "y", "inputs": ["b", {"values": [[0], [-1e30], [-1e30]]}]})",
      R"({"op": "sqrt", "name": "a", "inputs": ["x"]},)" + layer +
          R"({"op": "neg", "name": "y", "inputs": ["b"]})");
  const std::string model =
      file("model.json", description(R"({"name": "x", "shape": [3, 400]})", operators));
  CAPTURE(operators);
  CHECK(run_faulty("constant", {"compile", model, "-o", library}).status == 3);
  CHECK(run_faulty("none", {"compile", model, "-o", library}).status == 0);
}

TEST_CASE_METHOD(FaultyDesk, "compile catches a rounding mode that OpenMP's threads inherit") {
  if (!host_target().has("avx2")) {
    WARN("not checked: the host has no AVX2");
    return;
  }
  const Words command{"compile",   file("model.json", dense(64, 128, 128, true)),
                      "--target",  "x86-64-v3",
                      "--threads", "2",
                      "-o",        library};
  const Outcome outcome = run_faulty("rounding", command);
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, contains("left a thread in another floating-point mode"));
  CHECK(run_faulty("none", command).status == 0);
}

TEST_CASE_METHOD(FaultyDesk, "A record that fails gives way to the next best, or to the default") {
  const std::string model = file("model.json", dense(12, 20, 36));
  const Task task = task_of(read_file(model));
  record(task, "split anchor i0 2 -> i0 planted\n", 1);
  const Words command{"compile", model, "--db", log, "-o", library, "--json", "--quiet"};

  Words gated = command;
  gated.emplace_back("--require-tuned");
  CHECK(run_faulty("none", gated).status == 1);
  CHECK_FALSE(std::filesystem::exists(library));
  const Outcome to_default = run_faulty("none", command);
  CHECK_THAT(to_default.err, contains("dense_0: a record fails its check"));
  CHECK(Json::parse(to_default.out).at("untuned") == 1);

  record(task, "split anchor i0 3 -> i0 planted\n", 2);
  record(task, "split anchor i0 3 -> i0 sound\n", 3);
  const Outcome to_record = run_faulty("none", gated);
  CHECK(to_record.status == 0);
  CHECK(Json::parse(to_record.out).at("checked") == true);
  CHECK(whet_json({"check", model, "--library", library}).at("passed") == true);
}

TEST_CASE_METHOD(FaultyDesk, "A wrong library that was written unchecked is found out later") {
  const std::string model = file("model.json", dense(12, 20, 36));
  REQUIRE(run_faulty("constant", {"compile", model, "-o", library, "--no-check"}).status == 0);
  const Outcome outcome = run_whet({"check", model, "--library", library, "--json"});
  CHECK(outcome.status == 1);
  CHECK(Json::parse(outcome.out).at("outputs").at(0).at("error") > 1e-4);
}

TEST_CASE_METHOD(FaultyDesk, "A bad candidate costs one trial, and is never the result") {
  const std::string model = file("model.json", dense(12, 20, 36));
  const Json tuned = Json::parse(
      run_faulty("candidates", {"tune", model, "--db", log, "--trials", "24", "--json"}).out);
  CHECK(tuned.at("trials") == 24);
  CHECK(tuned.at("failed") == 3);
  CHECK(tuned.at("wrong") == 1);

  const Json best = whet_json({"query", "--db", log, "--top", "1"}).at("records").at(0);
  std::set<std::string> causes;
  const Database database(std::vector<std::filesystem::path>{log});
  for (const Record& trial : database.records()) {
    if (trial.failure) {
      causes.insert(trial.failure->cause);
      CHECK(best.at("trace") != trial.trace);
    }
  }
  CHECK(causes.size() == 3);
}

TEST_CASE_METHOD(FaultyDesk, "tune compares the outputs of the two models that it races") {
  const std::string model = file("model.json", dense(12, 20, 36));
  record(task_of(read_file(model)), "split anchor i0 2 -> i0 planted\n", 1);
  const Outcome outcome =
      run_faulty("none", {"tune", model, "--db", log, "--trials", "0", "--json"});
  CHECK_THAT(outcome.err, contains("dense_0: a record fails its check"));
  CHECK(Json::parse(outcome.out).at("wrong") == 1);
}

}  // namespace
}  // namespace whet::testing
