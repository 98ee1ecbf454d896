// One library for several processors, and what any library says of itself.
#include "desk.h"
#include "models.h"

namespace whet::testing {
namespace {

/// Prints the target that it gets, the status of a call, and an output.
constexpr const char* caller = R"(
#include <stdio.h>
#include "m.h"
static _Alignas(64) char workspace[M_WORKSPACE_BYTES + 1];
static M_INPUT_0_TYPE x[M_INPUT_0_ELEMENTS] = {100, -7, 3};
static M_OUTPUT_0_TYPE y[M_OUTPUT_0_ELEMENTS];
int main(void) {
  const int status = m_run((const void*[]){x}, (void*[]){y}, workspace);
  printf("%s\n%d", m_target() ? m_target() : "none", status);
  for (int i = 0; i < M_OUTPUT_0_ELEMENTS; ++i) printf(" %d", y[i]);
})";

const std::string baseline = "llvm -mcpu=x86-64-v2 -model=old";

struct Fleet : Desk {
  std::string model = file("model.json", dense(4, 64, 256, /*quantized=*/true));

  Words compiling(const Words& targets, const std::string& output = "m.o") const {
    Words words{whet_program, "compile", model, "--json", "-o", folder / output};
    for (const std::string& target : targets) {
      words.insert(words.end(), {"--target", target});
    }
    return words;
  }

  void link_for(const std::string& triple) const {
    output_of({triple + "-gcc", "-static", file("main.c", caller), folder / "m.o", "-o",
               folder / "main"});
  }

  /// The caller's two lines.
  std::pair<std::string, std::string> run_on(const std::string& emulator,
                                             const std::string& cpu) const {
    const std::string text = output_of({emulator, "-cpu", cpu, folder / "main"});
    return {text.substr(0, text.find('\n')), text.substr(text.find('\n') + 1)};
  }
};

TEST_CASE_METHOD(Fleet, "An x86 processor gets the first target that it can run, or an error") {
  output_of(compiling({"x86-64-v4", "x86-64-v3", baseline}));
  link_for("x86_64-linux-gnu");
  const auto [newer, newer_result] = run_on("qemu-x86_64", "Haswell");
  const auto [older, older_result] = run_on("qemu-x86_64", "Nehalem");
  CHECK_THAT(newer, contains("-mcpu=x86-64-v3"));
  CHECK_THAT(older, contains("-mcpu=x86-64-v2"));
  CHECK(newer_result.starts_with("0 "));
  CHECK(newer_result == older_result);
  const auto [oldest, oldest_result] = run_on("qemu-x86_64", "Conroe");
  CHECK(oldest == "none");
  CHECK(oldest_result.starts_with("2 0 0 0"));
}

TEST_CASE_METHOD(Fleet, "An AArch64 processor does too") {
  output_of(compiling({"raspberry-pi-5", "raspberry-pi-4"}));
  link_for("aarch64-linux-gnu");
  const auto [newer, newer_result] = run_on("qemu-aarch64", "cortex-a76");
  const auto [older, older_result] = run_on("qemu-aarch64", "cortex-a72");
  CHECK_THAT(newer, contains("-mcpu=cortex-a76"));
  CHECK_THAT(older, contains("-mcpu=cortex-a72"));
  CHECK(newer_result.starts_with("0 "));
  CHECK(newer_result == older_result);
}

TEST_CASE_METHOD(Fleet, "Targets share their weights") {
  file("model.json", dense(24, 128, 256));
  const auto weights_for = [&](const Words& targets) {
    return Json::parse(output_of(compiling(targets)))["weight_bytes"].get<double>();
  };
  CHECK(weights_for({"x86-64-v4", "x86-64-v3"}) < 1.05 * weights_for({"x86-64-v3"}));
}

TEST_CASE_METHOD(Fleet, "Each target has its own records") {
  whet_text({"tune", model, "--db", log, "--trials", "2", "--target", baseline});
  Words words = compiling({"x86-64-v3", baseline});
  words.insert(words.end(), {"--db", log});
  const Json tasks = Json::parse(output_of(words))["tasks"];
  REQUIRE(tasks.size() == 2);
  CHECK(tasks[0]["match"] != "model");
  CHECK(tasks[1]["match"] == "model");
  CHECK_THAT(tasks[1]["target"].get<std::string>(), contains("x86-64-v2"));
}

TEST_CASE_METHOD(Fleet, "Targets that cannot share a library are refused") {
  const auto [first, second, words] = GENERATE(table<std::string, std::string, std::string>({
      {"x86-64-v3", "raspberry-pi-4", "one for each platform"},
      {"cortex-m4", "cortex-m4 -mattr=-dsp", "takes one --target"},
      {"cuda -arch=sm_80", "cuda -arch=sm_70", "takes one --target"},
  }));
  const Outcome outcome = Process(compiling({first, second})).wait();
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains(words));
}

TEST_CASE_METHOD(Fleet, "A target that no processor would get is warned of") {
  CHECK_THAT(Process(compiling({baseline, "x86-64-v3"})).wait().err,
             contains("no processor will get the code for x86-64-v3"));
}

TEST_CASE_METHOD(Fleet, "Firmware that does not ask for the description does not hold it") {
  output_of(compiling({"cortex-m4"}));
  const auto firmware_that_calls = [&](const std::string& function) {
    output_of({"ld.lld-19", "--gc-sections", "--strip-all", "--entry", function, folder / "m.o",
               "-o", folder / "firmware"});
    return read_file(folder / "firmware");
  };
  CHECK_THAT(firmware_that_calls("m_run"), !contains("inputs") && !contains("-mcpu"));
  CHECK_THAT(firmware_that_calls("m_describe"), contains("inputs") && contains("-mcpu"));
}

}  // namespace
}  // namespace whet::testing
