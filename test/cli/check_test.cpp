// The check, as its users meet it.
#include <fmt/format.h>

#include "desk.h"
#include "machines.h"
#include "models.h"
#include "whet/support/npy.h"

namespace whet::testing {
namespace {

const std::string kws = WHET_SOURCE_DIR "/examples/kws.json";

struct Counter : Desk {
  std::string library = folder / "model.so";

  std::string array(const std::string& name, const std::vector<float>& values) const {
    return file(name, encode_npy(Tensor::of_floats({std::ssize(values)}, values)));
  }

  bool is_checked(const std::string& model, const Words& flags = {}) const {
    Words command{"compile", model, "-o", library};
    command.insert(command.end(), flags.begin(), flags.end());
    return whet_json(command).at("checked");
  }
};

TEST_CASE_METHOD(Counter, "The check changes no byte of a library") {
  library = folder / (std::string("model") + GENERATE(".so", ".a", ".o"));
  CHECK(is_checked(kws, {"--threads", "2"}));
  const std::string checked = read_file(library);
  CHECK_FALSE(is_checked(kws, {"--threads", "2", "--no-check"}));
  CHECK((read_file(library) == checked));
}

TEST_CASE_METHOD(Counter, "Where compile cannot check, it says how to, and still succeeds") {
  const auto [target, runner, words] = GENERATE(table<std::string, std::string, std::string>({
      {"rv64gcv", "", "give --runner a command"},
      {"rv64gcv", "false", "cannot start the worker 'false'"},
      {"cortex-m4", "", "give --runner emulate"},
  }));
  Words command{"compile", kws, "--target", target, "-o", folder / "model.a", "--json", "--quiet"};
  if (!runner.empty()) {
    command.insert(command.end(), {"--runner", runner});
  }
  const Outcome outcome = run_whet(command);
  CHECK(outcome.status == 0);
  CHECK(Json::parse(outcome.out).at("checked") == false);
  CHECK_THAT(outcome.err, contains("model.a is not checked") && contains(words));
}

TEST_CASE_METHOD(Counter, "A runner checks another machine's library, and chooses no target") {
  const Platform board = platform_of("raspberry-pi-5");
  if (!Machine::of(board)) {
    return;
  }
  CHECK(is_checked(kws, {"--target", board.target, "--runner", board.runner}));
  CHECK(whet_json({"check", kws, "--library", library, "--runner", board.runner}).at("passed"));
  CHECK_THAT(run_whet({"check", kws, "--library", library}).err, contains("is for aarch64"));
  const std::string older = platform_of("raspberry-pi-3").runner;
  CHECK_THAT(run_whet({"check", kws, "--library", library, "--runner", older}).err,
             contains("needs instructions that the machine lacks"));

  // As when a file of flags names a runner for all commands.
  const Outcome outcome = run_whet({"compile", kws, "--runner", board.runner, "-o", library});
  CHECK_THAT(outcome.err, contains("the check runs on this machine") && contains("checked: "));
  CHECK(whet_json({"check", kws, "--library", library}).at("passed"));
}

TEST_CASE_METHOD(Counter, "A library is held to the user's own outputs, under any file name") {
  const std::string model = file("abs.json", unary("abs", {3}));
  whet_text({"compile", model, "-o", library});
  std::filesystem::rename(library, folder / "librenamed.so.1");
  const auto check = [&](const std::vector<float>& expected, const std::string& tolerance) {
    const Outcome outcome =
        run_whet({"check", model, "--library", folder / "librenamed.so.1", "--input",
                  array("x.npy", {-1, 2, -8}), "--expect", array("y.npy", expected), "--tolerance",
                  tolerance, "--json"});
    const Json result = Json::parse(outcome.out);
    CHECK(result.at("passed") == (outcome.status == 0));
    CHECK(result.at("outputs").at(0).at("name") == "y");
    return std::pair(outcome.status, result.at("outputs").at(0).at("error").get<double>());
  };
  CHECK(check({1, 2, 8}, "0") == std::pair(0, 0.0));
  CHECK(check({1, 3, 8}, "0.1") == std::pair(1, 0.125));
  CHECK(check({1, 3, 8}, "0.125") == std::pair(0, 0.125));
  CHECK(check({1, NAN, 8}, "100") == std::pair(1, std::numeric_limits<double>::max()));
}

TEST_CASE_METHOD(Counter, "Integers must be equal, whatever the tolerance") {
  const std::string model =
      file("neg.json", description(R"({"name": "x", "shape": [2], "type": "int32"})",
                                   R"({"op": "neg", "name": "y", "inputs": ["x"]})"));
  const auto integers = [&](const std::string& name, const std::vector<Word>& values) {
    return file(name, encode_npy(Tensor::of_words({DType::I32, {2}}, values)));
  };
  const Outcome outcome =
      run_whet({"check", model, "--input", integers("x.npy", {5, -1000000}), "--expect",
                integers("y.npy", {-3, 1000000}), "--tolerance", "1"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("2 steps") && contains("[0] is -5, expected -3"));
}

TEST_CASE_METHOD(Counter, "What cannot be checked is refused in words") {
  const std::string model = file("abs.json", unary("abs", {3}));
  whet_text({"compile", model, "-o", library});
  whet_text({"compile", model, "-o", folder / "model.o"});
  array("x.npy", {1, 2, 3});
  const auto [flags, words] = GENERATE(table<Words, std::string>({
      {{"--library", "absent.so"}, "No such file"},
      {{"--library", "abs.json"}, "cannot be read as a library"},
      {{"--library", "cut.so"}, "cannot be read as a library"},
      {{"--library", "model.o"}, "it is not a shared library"},
      {{"--expect", "x.npy"}, "--input is given 0 times"},
      {{"--input", "x.npy", "--expect", "short.npy"}, "output 'y': "},
      {{"--tolerance", "1%"}, "write it like 1e-4"},
  }));
  file("cut.so", read_file(library).substr(0, 1000));
  array("short.npy", {1, 2});
  Words command{"env", "-C", folder.path(), whet_program, "check", model};
  command.insert(command.end(), flags.begin(), flags.end());
  const Outcome outcome = Process(command).wait();
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains(words));
}

TEST_CASE_METHOD(Counter, "Another model's library fails, and harms nothing") {
  whet_text({"compile", file("large.json", unary("abs", {100000})), "-o", library});
  const Outcome outcome =
      run_whet({"check", file("small.json", unary("abs", {3})), "--library", library});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, contains("compiled from this model"));
}

TEST_CASE_METHOD(Counter, "Data on which rounding decides everything raises no false alarm") {
  const std::string operators = GENERATE(
      // Sums of centred values are nothing but their rounding errors.
      R"({"op": "layer_norm", "name": "a", "inputs": ["x"]},
         {"op": "reduce_sum", "name": "y", "inputs": ["a"], "axes": 1})",
      R"({"op": "layer_norm", "name": "a", "inputs": ["x"]},
         {"op": "reduce_sum", "name": "b", "inputs": ["a"], "axes": 1},
         {"op": "sign", "name": "y", "inputs": ["b"]})",
      R"({"op": "add", "name": "a", "inputs": ["x", 30000]},
         {"op": "reduce_max", "name": "b", "inputs": ["a"], "axes": 0},
         {"op": "layer_norm", "name": "y", "inputs": ["b"]})",
      // Equal terms, as a dead filter gives, all round the same way.
      R"({"op": "reduce_max", "name": "a", "inputs": ["x"], "axes": 1, "keep_dims": true},
         {"op": "expand", "name": "b", "inputs": ["a"], "shape": [5, 3136]},
         {"op": "layer_norm", "name": "y", "inputs": ["b"]})",
      // Results that are too small to keep, and products that overflow in some orders.
      R"({"op": "mul", "name": "a", "inputs": ["x", 50]},
         {"op": "softmax", "name": "b", "inputs": ["a"]},
         {"op": "log", "name": "y", "inputs": ["b"]})",
      R"({"op": "mul", "name": "a", "inputs": ["x", 30]},
         {"op": "exp", "name": "b", "inputs": ["a"]},
         {"op": "reduce_prod", "name": "y", "inputs": ["b"], "axes": 1})",
      // NaNs from one kind of input, and from all.
      R"({"op": "log", "name": "a", "inputs": ["x"]},
         {"op": "softmax", "name": "y", "inputs": ["a"]})",
      R"({"op": "sub", "name": "a", "inputs": ["x", 2]},
         {"op": "sqrt", "name": "b", "inputs": ["a"]},
         {"op": "softmax", "name": "y", "inputs": ["b"]})");
  CAPTURE(operators);
  CHECK(is_checked(
      file("model.json", description(R"({"name": "x", "shape": [5, 333]})", operators))));
}

TEST_CASE_METHOD(Counter, "Indices that a model computes are kept in range, or the user is asked") {
  const auto model = [&](int shift) {
    return file("model.json", description(R"({"name": "ids", "shape": [9], "type": "int32"})",
                                          fmt::format(R"(
        {{"op": "add", "name": "rows", "inputs": ["ids", {}]}},
        {{"op": "gather", "name": "y", "inputs": [{{"shape": [10, 16], "seed": 1}}, "rows"]}})",
                                                      shift)));
  };
  CHECK(is_checked(model(9)));
  CHECK(whet_json({"check", model(9)}).at("passed"));
  CHECK_FALSE(is_checked(model(50)));
  CHECK_THAT(run_whet({"check", model(50)}).err, contains("give --input"));
}

TEST_CASE_METHOD(Counter, "A microcontroller gets no shared library, but soft floats on Linux do") {
  const std::string model = file("model.json", unary("l2_normalize", {4, 8}));
  const Outcome outcome = run_whet({"compile", model, "--target", "cortex-m4", "-o", library});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains("no operating system") && contains(".a or .o"));

  whet_text({"compile", model, "--target", "llvm -mtriple=arm-linux-gnueabi -mfloat-abi=soft", "-o",
             library});
  CHECK_THAT(output_of({"llvm-readelf-19", "--needed-libs", library}), contains("libgcc_s.so.1"));
}

}  // namespace
}  // namespace whet::testing
