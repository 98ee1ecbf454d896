// The commands on an emulated microcontroller.
#include "desk.h"
#include "models.h"
#include "whet/search/problem.h"
#include "whet/support/npy.h"
#include "whet/support/text.h"

namespace whet::testing {
namespace {

const std::string kws = WHET_SOURCE_DIR "/examples/kws.json";

Words on_board(const std::string& target, Words words) {
  words.insert(words.end(), {"--target", target, "--runner", "emulate"});
  return words;
}

TEST_CASE_METHOD(Desk, "A model is tuned, counted, compiled and checked on an emulated board") {
  const std::string target = GENERATE("cortex-m4", "esp32-c3");
  const Json tuned = whet_json(on_board(target, {"tune", kws, "--db", log, "--trials", "30"}));
  CHECK(tuned["trials"] == 30);
  CHECK(tuned["failed"] == 0);
  CHECK_THAT(read_file(log), contains(R"("emulated":true)") && !contains(R"("emulated":false)"));

  const Json bench = whet_json(on_board(target, {"bench", kws, "--db", log}));
  const int64_t instructions = bench["instructions"];
  CHECK(instructions == std::llround(1000 * tuned["tuned_us"].get<double>()));
  CHECK(instructions > 2'600'000 / 2);  // No instruction does more than two of its products.
  int64_t of_tasks = 0;
  for (const Json& task : bench["tasks"]) {
    of_tasks += task["instructions"].get<int64_t>();
  }
  CHECK(of_tasks == Approx(instructions).epsilon(1e-3));

  for (const char* name : {"kws.a", "kws.o"}) {
    const std::string library = folder / name;
    CHECK(whet_json(on_board(target, {"compile", kws, "--db", log, "--require-tuned", "-o",
                                      library}))["checked"] == true);
    CHECK(whet_json(on_board(target, {"check", kws, "--library", library}))["passed"] == true);
  }
}

TEST_CASE_METHOD(Desk, "A board gives the outputs of this machine") {
  Random random(0);
  const std::string input =
      file("x.npy",
           encode_npy(random_tensor(graph_of(read_file(kws)).inputs()[0].value.type, random, 0)));
  whet_text({"run", kws, "--input", input, "--output-dir", folder / "here"});
  whet_text(
      on_board("cortex-m0plus", {"run", kws, "--input", input, "--output-dir", folder / "there"}));
  CHECK(read_file(folder / "there/output_0.npy") == read_file(folder / "here/output_0.npy"));
}

TEST_CASE_METHOD(Desk, "A board's check notices the library of another model") {
  whet_text({"compile", file("neg.json", unary("neg", {16})), "--target", "rv32imafc", "-o",
             folder / "m.o"});
  Words command = on_board(
      "rv32imafc", {"check", file("abs.json", unary("abs", {16})), "--library", folder / "m.o"});
  command.insert(command.begin(), whet_program);
  CHECK(Process(command).wait().status == 1);
}

TEST_CASE_METHOD(Desk, "A library that divides long integers is checked on a Cortex-M") {
  const std::string model = file(
      "model.json",
      description(
          R"({"name": "x", "shape": [9], "type": "int64"}, {"name": "z", "shape": [9], "type": "int64"})",
          R"({"op": "div", "name": "y", "inputs": ["x", "z"]})"));
  // The name's length moves the code that follows the library's.
  for (const char* name : {"m.o", "mm.o"}) {
    CHECK(whet_json(on_board("cortex-m4", {"compile", model, "-o", folder / name}))["checked"] ==
          true);
  }
}

TEST_CASE_METHOD(Desk, "The report of a microcontroller plots its memory") {
  whet_text(on_board("cortex-m4",
                     {"report", kws, "--db", file("empty.jsonl", ""), "-o", folder / "r.html"}));
  CHECK_THAT(read_file(folder / "r.html"),
             contains("Time against RAM") && contains("Time against flash") &&
                 contains("result of conv_1: 8000 bytes") && contains("times are measured"));
}

TEST_CASE_METHOD(Desk, "A board that cannot be reached is said so, with the way out") {
  const auto [target, runner, status, words] =
      GENERATE(table<std::string, std::string, int, std::string>({
          {"cortex-m4", "emulate", 3, "install the package qemu-system-arm"},
          {"rv32imc", "emulate", 3, "install the package qemu-system-misc"},
          {"cortex-m4", "serial:/no/such/port", 3, "No such file"},
          {"cortex-m4", "serial:/dev/null", 3, "no serial port"},
          {"cortex-m4", "serial:/dev/null@12345", 2, "115200"},
      }));
  const Outcome outcome = Process({"env", "PATH=" + folder.path().string(), whet_program, "bench",
                                   kws, "--target", target, "--runner", runner})
                              .wait();
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, contains(words));
  CHECK_THAT(Process({whet_program, "bench", kws, "--target", target}).wait().err,
             contains("--runner emulate"));
}

TEST_CASE_METHOD(Desk,
                 "gcc links a microcontroller's object with no warning, and bytes need no floats") {
  const auto [target, compiler] = GENERATE(table<std::string, std::string>({
      {"cortex-m0plus", "arm-none-eabi-gcc -mcpu=cortex-m0plus"},
      {"cortex-m3", "arm-none-eabi-gcc -mcpu=cortex-m3"},
      {"cortex-m4", "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard"},
      {"cortex-m7", "arm-none-eabi-gcc -mcpu=cortex-m7 -mfloat-abi=hard"},
      {"cortex-m33", "arm-none-eabi-gcc -mcpu=cortex-m33 -mfloat-abi=hard"},
      {"cortex-m85", "arm-none-eabi-gcc -mcpu=cortex-m55 -mfloat-abi=hard"},
      {"esp32-c3", "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32"},
      {"rv32imafc-zve32f", "riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f"},
  }));
  CAPTURE(target);
  whet_text({"compile", kws, "--target", target, "--no-check", "-o", folder / "m.a"});
  Words command = split(compiler + " -ffreestanding -nostdlib -Wall", " ");
  command.insert(command.end(),
                 {file("main.c", "#include \"m.h\"\nvoid _start(void) { m_run(0, 0, 0); }\n"),
                  folder / "m.a", "-lgcc", "-o", folder / "firmware"});
  const Outcome outcome = Process(command).wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.err == "");
  CHECK_THAT(output_of({"llvm-nm-19", "-u", folder / "m.a"}),
             !contains("sf") && !contains("__aeabi_f") && !contains("2f"));
}

}  // namespace
}  // namespace whet::testing
