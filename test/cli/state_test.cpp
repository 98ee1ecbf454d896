// State and sizes that depend on data, from the command line and from C.
#include "desk.h"
#include "whet/support/npy.h"

namespace whet::testing {
namespace {

/// Adds up its inputs, and tells which of the sums are not 0.
struct Counter : Desk {
  std::string model = file("model.json", R"({"version": 1,
      "inputs": [{"name": "x", "shape": [3]}, {"name": "old", "shape": [3]}],
      "operators": [{"op": "add", "name": "new", "inputs": ["old", "x"]},
                    {"op": "neg", "name": "y", "inputs": "new"},
                    {"op": "nonzero", "name": "found", "inputs": "new"}],
      "outputs": ["y", "found", "new"]})");

  Words command(const std::string& name, const Words& more) const {
    Words words{name, model, "--state", "old=new"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  std::string vector(const std::string& name, const std::vector<float>& values) const {
    return file(name + ".npy", encode_npy(Tensor::of_floats({3}, values)));
  }

  static Outcome outcome_of(Words words) {
    words.insert(words.begin(), whet_program);
    return Process(words).wait();
  }
};

constexpr const char* caller = R"(
#include <stdio.h>
#include <string.h>
#include "m.h"
static _Alignas(64) char workspace[M_WORKSPACE_BYTES + 1];
static _Alignas(64) char state[M_STATE_BYTES];
static _Alignas(64) char copy[M_STATE_BYTES];
static void call(void* kept, float first, float second) {
  const float x[3] = {first, second, 0};
  float y[3];
  int64_t found[3], sizes[M_SIZE_COUNT];
  const int status = m_call(sizes, kept, (const void*[]){x}, (void*[]){y, found}, workspace);
  printf("%d %g %d %d\n", status, y[0], (int)sizes[0], (int)found[0]);
}
int main(void) {
  memset(state, 0x55, sizeof state);
  m_reset(state);
  call(state, 1, 2);
  memcpy(copy, state, sizeof state);
  call(state, 10, 0);
  call(copy, -1, 0);
  m_reset(state);
  call(state, 5, 0);
  puts(m_describe());
  return m_state_size() != M_STATE_BYTES;
})";

TEST_CASE_METHOD(Counter, "A state can be reset and copied, and a found size is reported") {
  CHECK(whet_json(command("compile", {"-o", folder / "m.a"}))["checked"] == true);
  output_of(
      {"cc", "-Wall", "-Werror", file("main.c", caller), folder / "m.a", "-o", folder / "main"});
  const std::string text = output_of({folder / "main"});
  const size_t start = text.find('{');
  CHECK(text.substr(0, start) == "0 -1 2 0\n0 -11 2 0\n0 -0 1 1\n0 -5 1 0\n");
  const Json described = Json::parse(text.substr(start));
  CHECK(described["inputs"].size() == 1);
  CHECK(described["state"][0]["name"] == "old");
  CHECK(described["sizes"][0]["depends_on_data"] == true);
}

TEST_CASE_METHOD(Counter, "run and check take consecutive calls") {
  const std::string first = vector("first", {1, 2, 0});
  const std::string second = vector("second", {-1, 2, 0});
  whet_text(command("run", {"--input", first, "--input", second, "--output-dir", folder / "out"}));
  CHECK(read_npy(folder / "out/call_1/output_0.npy", DType::F32).number(1) == -4);
  CHECK(read_npy(folder / "out/call_0/output_1.npy", DType::I64).shape() == Shape{1, 2});
  CHECK(read_npy(folder / "out/call_1/output_1.npy", DType::I64).shape() == Shape{1, 1});

  const auto check_against = [&](const std::string& later) {
    Words words = command("check", {"--input", first, "--input", second});
    for (const std::string& call : {std::string("call_0"), later}) {
      words.insert(words.end(), {"--expect", folder / ("out/" + call + "/output_0.npy"), "--expect",
                                 folder / ("out/" + call + "/output_1.npy")});
    }
    return outcome_of(words);
  };
  CHECK(check_against("call_1").status == 0);
  const Outcome mismatch = check_against("call_0");
  CHECK(mismatch.status == 1);
  CHECK_THAT(mismatch.out + mismatch.err, contains("in call 1"));
}

TEST_CASE_METHOD(Counter, "tune, bench and the plan handle state and routines") {
  whet_text(command("tune", {"--db", log, "--trials", "8"}));
  whet_text(command("compile", {"--db", log, "--require-tuned", "-o", folder / "m.so"}));
  whet_text(command("check", {"--library", folder / "m.so"}));
  CHECK_THAT(whet_json(command("bench", {"--db", log, "--time", "100ms"}))["routines"].dump(),
             contains("nonzero"));
  CHECK_THAT(whet_text(command("tasks", {"--plan", "--db", log})), contains("nonzero"));
}

TEST_CASE_METHOD(Counter, "A bad pair, and state on a GPU, are refused in words") {
  const auto [flag, value, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"--state", "x=found", "one type, shape"},
      {"--state", "h*=g*", "pairs nothing"},
      {"--target", "nvidia/nvidia-t4", "GPU"},
  }));
  const Outcome outcome =
      outcome_of(command("compile", {flag, value, "--no-check", "-o", folder / "m.so"}));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains(cause));
}

}  // namespace
}  // namespace whet::testing
