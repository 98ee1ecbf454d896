// The firmware on each of qemu's boards, with programs that are written in C for the purpose.
#include "whet/codegen/board.h"

#include <bit>
#include <cmath>

#include "machines.h"
#include "process.h"
#include "testing.h"

namespace whet::testing {
namespace {

const std::vector<std::string> boards{"cortex-m0plus", "cortex-m3",  "cortex-m4", "cortex-m7",
                                      "cortex-m33",    "cortex-m85", "rv32imc",   "rv32imafc"};

struct Board {
  explicit Board(const std::string& name)
      : target(parse_target(name)),
        worker({.runner = "emulate", .emulated_board = target, .shortest_hang = Seconds(0.01)}) {}

  /// `body` sees its input as `in`, and its output as `out`. Both are arrays of `type`.
  Program program(const std::string& body, const std::string& type = "uint32_t") const {
    const TemporaryFolder folder;
    write_file(folder / "entry.c",
               fmt::format("#include <stdint.h>\nint entry(void* const* buffers) {{\n"
                           "{0}* in = buffers[0]; {0}* out = buffers[1];\n{1}\nreturn 0; }}\n",
                           type, body));
    const bool is_riscv = target.architecture() == "riscv32";
    const Outcome outcome =
        Process({"clang-19", "--target=" + target.triple, "-O1", "-ffreestanding", "-c",
                 is_riscv ? "-mabi=" + target.abi : "-mcpu=" + target.cpu,
                 is_riscv && !target.has("f") ? "-march=rv32imc" : "-ffp-contract=off",
                 is_riscv && target.has("f") ? "-march=rv32imafc" : "-fno-math-errno",
                 folder / "entry.c", "-o", folder / "entry.o"})
            .wait();
    REQUIRE(outcome.err == "");
    return program_for_board(read_file(folder / "entry.o"), target);
  }

  Target target;
  Worker worker;
};

Problem doubling() {
  const TensorType type{DType::I32, {1}};
  return {{Tensor::of_words(type, std::vector<Word>{21})},
          {type},
          {Tensor::of_words(type, std::vector<Word>{42})}};
}

const std::string doubles = "*out = 2 * *in;";

TEST_CASE("An emulated board counts each instruction, also past the wraps of its timers") {
  Board board(GENERATE(from_range(boards)));
  CAPTURE(board.target.model);
  const Program spinning = board.program(R"(
      uint32_t rounds = *in;
      #ifdef __riscv
      __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(rounds));
      #else
      __asm__ volatile("1: subs %0, #1; bne 1b" : "+l"(rounds) :: "cc");
      #endif)");
  const auto instructions = [&](int64_t rounds) {
    const Problem problem{{Tensor::of_words({DType::I32, {1}}, std::vector<Word>{rounds})},
                          {{DType::I32, {1}}}};
    return std::llround(board.worker.race(problem, {&spinning, 1}, Seconds(0)).front().median_us *
                        board.worker.info().counts_per_us);
  };
  CHECK(board.worker.info().counts == Counted::Instructions);
  CHECK(board.worker.info().emulated);
  CHECK(instructions(1) < 10);
  CHECK(instructions(123'457) - instructions(1) == 2 * 123'456);
  // The timer that looks in on a long run adds its handler's instructions.
  CHECK(instructions(20'000'000) == Approx(40'000'000).epsilon(2e-5));
}

TEST_CASE("A program that goes wrong on a board costs one trial") {
  Board board(GENERATE("cortex-m0plus", "cortex-m4", "cortex-m55", "rv32imc"));
  Problem problem = doubling();
  problem.yardstick = board.program(doubles);
  using enum Fault::Cause;
  const std::vector<std::tuple<std::string, Fault::Cause, std::string>> faults{
      {"__builtin_trap();", Crash, "took a fault"},
      {"for (;;) __asm__ volatile(\"\");", Hang, "did not end"},
      {"*out = 41;", Wrong, "is 41, expected 42"},
      {doubles + "out[1] = 0;", Wrong, "wrote outside output 0"},
      {doubles + "*in = 0;", Wrong, "wrote to input 0"},
      {doubles + "return 1;", Wrong, "the status 1"},
  };
  for (const auto& [body, cause, words] : faults) {
    CAPTURE(board.target.model, body);
    const TrialResult result = board.worker.trial(problem, board.program(body));
    REQUIRE(std::holds_alternative<Fault>(result));
    CHECK(std::get<Fault>(result).cause == cause);
    CHECK_THAT(std::get<Fault>(result).message, contains(words));
    CHECK(std::get<Timing>(board.worker.trial(problem, problem.yardstick)).ratio == 1);
  }
}

TEST_CASE("A board's check notices an alignment that a program takes for granted") {
  Board board("cortex-m0plus");
  const TensorType type{DType::U8, {4}};
  const Tensor bytes = Tensor::of_words(type, std::vector<Word>{1, 2, 3, 4});
  const TrialResult result =
      board.worker.trial({{bytes}, {type}, {bytes}}, board.program("*out = *in;"));
  CHECK(std::holds_alternative<Fault>(result));
}

TEST_CASE("A program that is too large for a board leaves it good for others") {
  Board board("cortex-m4");
  Program program = board.program(doubles);
  program.workspace_bytes = uint64_t{1} << 33;
  CHECK_THROWS_AS(board.worker.trial(doubling(), program), TooLarge);
  program.workspace_bytes = 1 << 20;
  CHECK(std::holds_alternative<Timing>(board.worker.trial(doubling(), program)));
}

/// Pairs of special values, and of random ones that are near each other or far apart.
std::vector<Word> pairs_of_floats() {
  const std::vector<float> special{0.0F,   -0.0F,     1.0F,    -1.5F,     0x1p-149F, 0x1.8p-127F,
                                   1e-38F, 0x1p-126F, 3.4e38F, -INFINITY, INFINITY,  NAN};
  std::vector<Word> words;
  for (const float a : special) {
    for (const float b : special) {
      words.insert(words.end(), {word_of(a), word_of(b)});
    }
  }
  Random random(0);
  for (int i = 0; i < 4000; ++i) {
    const auto a = static_cast<int32_t>(random.below(int64_t{1} << 32));
    const auto b = static_cast<int32_t>(a ^ random.below(int64_t{1} << random.between(1, 32)));
    words.insert(words.end(), {word_of(std::bit_cast<float>(a)), word_of(std::bit_cast<float>(b))});
  }
  return words;
}

TEST_CASE("A core with no FPU gets the floats of IEEE 754 from whet's helpers") {
  Board board(GENERATE("cortex-m0plus", "rv32imc"));
  const std::vector<Word> words = pairs_of_floats();
  const int64_t count = std::ssize(words) / 2;
  const Tensor pairs = Tensor::of_words({DType::F32, {count, 2}}, words);
  using Function = float (*)(float, float);
  const std::vector<std::pair<std::string, Function>> operations{
      {"a + b", [](float a, float b) { return a + b; }},
      {"a - b", [](float a, float b) { return a - b; }},
      {"a * b", [](float a, float b) { return a * b; }},
      {"a / b", [](float a, float b) { return a / b; }},
      {"__builtin_sqrtf(a)", [](float a, float) { return std::sqrt(a); }},
      {"(a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a >= b)",
       [](float a, float b) {
         return static_cast<float>(a < b ? 3 : (a == b ? 22 : (a > b ? 24 : 0)));
       }},
      {"a > -9e18f && a < 9e18f ? (int64_t)a + 1 : 0",
       [](float a, float) {
         return static_cast<float>(a > -9e18F && a < 9e18F ? static_cast<int64_t>(a) + 1 : 0);
       }},
      {"((int32_t*)in)[2 * i]",
       [](float a, float) { return static_cast<float>(std::bit_cast<int32_t>(a)); }},
  };
  for (const auto& [text, expected] : operations) {
    const Program program = board.program(
        fmt::format("for (int i = 0; i < {}; ++i) {{ float a = in[2 * i], b = in[2 * i + 1]; "
                    "out[i] = {}; }}",
                    count, text),
        "float");
    const Tensor got = board.worker.run({{pairs}, {{DType::F32, {count}}}}, program).outputs[0];
    int wrong = 0;
    for (int64_t i = 0; i < count; ++i) {
      const float wanted = expected(float_of(words[2 * i]), float_of(words[(2 * i) + 1]));
      const bool agrees =
          std::isnan(wanted) ? std::isnan(got.number(i)) : got.word(i) == word_of(wanted);
      wrong += agrees ? 0 : 1;
    }
    CAPTURE(board.target.model, text);
    CHECK(wrong == 0);
  }
}

TEST_CASE("A small core gets the arithmetic of 64 bits from whet's helpers") {
  Board board(GENERATE("cortex-m0plus", "cortex-m4", "rv32imc"));
  constexpr int64_t count = 1000;
  constexpr int64_t operations = 8;
  Random random(0);
  std::vector<Word> inputs;
  std::vector<Word> expected;
  for (int64_t i = 0; i < count; ++i) {
    const auto draw = [&] {
      return (random.chance(0.5) ? 1 : -1) *
             (1 + random.below(int64_t{1} << random.between(1, 62)));
    };
    const int64_t a = draw();
    const int64_t b = draw();
    const auto bits = static_cast<uint64_t>(a);
    inputs.insert(inputs.end(), {a, b});
    expected.insert(
        expected.end(),
        {a / b, a % b, static_cast<Word>(bits / b), static_cast<Word>(bits * b),
         static_cast<Word>(bits << (b & 63)), a >> (b & 63), static_cast<Word>(bits >> (b & 63)),
         static_cast<int32_t>(a) / (static_cast<int16_t>(b) | 1)});
  }
  const TensorType type{DType::I64, {count, operations}};
  const Program program = board.program(fmt::format(R"(
      for (int i = 0; i < {}; ++i, in += 2) {{
        int64_t a = in[0], b = in[1];
        uint64_t bits = a;
        *out++ = a / b; *out++ = a % b; *out++ = bits / b; *out++ = bits * b;
        *out++ = bits << (b & 63); *out++ = a >> (b & 63); *out++ = bits >> (b & 63);
        *out++ = (int32_t)a / ((int16_t)b | 1);
      }})",
                                                    count),
                                        "int64_t");
  const Problem problem{{Tensor::of_words({DType::I64, {count, 2}}, inputs)}, {type}};
  CHECK(board.worker.run(problem, program).outputs[0].words() == expected);
}

}  // namespace
}  // namespace whet::testing
