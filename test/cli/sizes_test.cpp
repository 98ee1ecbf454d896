// Run-time sizes, from the command line and from C.
#include "desk.h"
#include "models.h"
#include "whet/support/npy.h"

namespace whet::testing {
namespace {

Tensor filled(const Shape& shape, float value) {
  return Tensor::of_floats(shape, std::vector<float>(element_count(shape), value));
}

/// Joins rows of `old` and of `x`, and adds `bias` to them.
struct Joiner : Desk {
  std::string model =
      file("model.json",
           description(
               R"({"name": "old", "shape": [1, "past", 4]}, {"name": "x", "shape": [1, "seq", 4]},
                     {"name": "bias", "shape": [1, "total", 1]})",
               R"({"op": "concat", "name": "all", "inputs": ["old", "x"], "axis": 1},
                     {"op": "add", "name": "y", "inputs": ["all", "bias"]})"));

  Words with_ranges(Words words) const {
    words.insert(words.end(),
                 {"--dim", "past=0..5", "--dim", "seq=1..9", "--dim", "total=past+seq"});
    return words;
  }

  std::string input(const std::string& name, const Shape& shape, float value) const {
    return name + "=" + file(name + ".npy", encode_npy(filled(shape, value)));
  }

  Words running(int64_t past, int64_t seq, int64_t total) const {
    return {"run",          model,
            "--input",      input("bias", {1, total, 1}, 10),
            "--input",      input("x", {1, seq, 4}, 2),
            "--input",      input("old", {1, past, 4}, 2),
            "--output-dir", folder / "out"};
  }

  static std::string refusal_of(Words words) {
    words.insert(words.begin(), whet_program);
    const Outcome outcome = Process(words).wait();
    CHECK(outcome.status == 2);
    return outcome.err;
  }
};

constexpr const char* caller = R"(
#include <stdio.h>
#include "m.h"
static _Alignas(64) char workspace[M_WORKSPACE_BYTES + 1];
int main(void) {
  const float old[4] = {1, 2, 3, 4}, x[8] = {5, 6, 7, 8, 9, 10, 11, 12}, bias[3] = {0, 10, 20};
  const void* inputs[] = {old, x, bias};
  float y[13] = {[12] = -1};
  void* outputs[] = {y};
  int64_t sizes[M_SIZE_COUNT] = {[M_SIZE_PAST] = 6, [M_SIZE_SEQ] = 2};
  int status = m_call(sizes, NULL, inputs, outputs, workspace);
  printf("%d %d %g\n", status == M_SIZE_OUT_OF_RANGE, (int)sizes[M_SIZE_TOTAL], y[0]);
  sizes[M_SIZE_PAST] = 1;
  status = m_call(sizes, NULL, inputs, outputs, workspace);
  printf("%d %d %g %g %g %g\n", status, (int)sizes[M_SIZE_TOTAL], y[0], y[4], y[11], y[12]);
  puts(m_describe());
  return (int)m_state_size();
})";

TEST_CASE_METHOD(Joiner, "A call writes the sums, and touches nothing if a size is out of range") {
  CHECK(whet_json(with_ranges({"compile", model, "-o", folder / "m.a"}))["checked"] == true);
  output_of(
      {"cc", "-Wall", "-Werror", file("main.c", caller), folder / "m.a", "-o", folder / "main"});
  const std::string text = output_of({folder / "main"});
  const size_t start = text.find('{');
  CHECK(text.substr(0, start) == "1 0 0\n0 3 1 15 32 -1\n");
  const Json described = Json::parse(text.substr(start));
  CHECK(described["outputs"] ==
        R"([{"name": "y", "dtype": "float32", "shape": [1, "total", 4]}])"_json);
  CHECK(described["sizes"] == R"([{"name": "past", "min": 0, "max": 5},
                                  {"name": "seq", "min": 1, "max": 9},
                                  {"name": "total", "min": 1, "max": 14, "formula": "past + seq"}])"_json);
}

TEST_CASE_METHOD(Joiner, "run takes inputs by name, and sizes from their files") {
  for (const Words& words : {running(2, 3, 5), with_ranges(running(2, 3, 5))}) {
    std::filesystem::remove_all(folder / "out");
    whet_text(words);
    CHECK(read_npy(folder / "out/output_0.npy", DType::F32) == filled({1, 5, 4}, 12));
  }
  CHECK_THAT(refusal_of(with_ranges(running(2, 10, 12))), contains("seq") && contains("1..9"));
  CHECK_THAT(refusal_of(with_ranges(running(2, 3, 6))), contains("'bias'") && contains("--dim"));
}

TEST_CASE_METHOD(Joiner, "Sizes that are missing, contradictory or misspelt are refused") {
  CHECK_THAT(refusal_of({"tasks", model}), contains("--dim past=N --dim seq=N --dim total=N"));
  const auto [past, total, words] = GENERATE(table<std::string, std::string, std::string>({
      {"1..5", "2..14", "--dim"},
      {"5..1", "past+seq", "write it like 1..5"},
      {"1..", "past+seq", "is not a size"},
      {"1..5", "past+sek", "no dimension named 'sek'"},
      {"total+1", "past+seq", "itself part of"},
  }));
  CHECK_THAT(refusal_of({"tasks", model, "--dim", "past=" + past, "--dim", "seq=1..9", "--dim",
                         "total=" + total}),
             contains(words));
}

TEST_CASE_METHOD(Joiner, "A GPU refuses ranges") {
  CHECK_THAT(refusal_of(with_ranges(
                 {"compile", model, "--target", "cuda -arch=sm_80", "-o", folder / "m.so"})),
             contains("GPU") && contains("--dim"));
}

TEST_CASE_METHOD(Desk, "A range is tuned in classes, and timed against size") {
  const std::string model =
      file("model.json",
           description(
               R"({"name": "x", "shape": ["rows", 16]})",
               R"({"op": "dense", "name": "y", "inputs": ["x", {"shape": [16, 16], "seed": 1}]})"));
  const auto whet = [&](const std::string& command, Words words) {
    words.insert(words.begin(), {command, model, "--dim", "rows=1..40", "--db", log});
    return whet_json(words);
  };
  const Json tuned = whet("tune", {"--trials", "9"});
  CHECK(tuned["failed"] == 0);
  REQUIRE(tuned["tasks"].size() == 3);
  CHECK(tuned["tasks"][1]["name"] == "dense_0@2..8");
  CHECK(whet("compile", {"--require-tuned", "-o", folder / "m.so"})["checked"] == true);
  CHECK(whet("check", {"--library", folder / "m.so"})["passed"] == true);

  const Json bench = whet("bench", {"--time", "50ms", "--at", "rows=5", "--at", "rows=40"});
  CHECK(bench["sizes"]["rows"] == 5);
  CHECK(bench["tasks"][0]["name"] == "dense_0@2..8");
  REQUIRE(bench["curve"].size() == 2);
  CHECK(bench["curve"][1]["sizes"]["rows"] == 40);
  whet("report", {"--time", "50ms", "-o", folder / "m.html"});
  CHECK_THAT(read_file(folder / "m.html"), contains("Time against size"));
}

}  // namespace
}  // namespace whet::testing
