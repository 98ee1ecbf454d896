// What lowering does for a microcontroller.
#include "../../lib/lower/passes/word_rescale.h"
#include "listing.h"
#include "models.h"
#include "testing.h"
#include "whet/lower/lead.h"
#include "whet/search/space.h"
#include "whet/workload/evaluate.h"

namespace whet::testing {
namespace {

Lowered by_default(const Task& task, const std::string& target, const Interface& interface = {}) {
  return lowered(task, to_string(propose(task.workload, parse_target(target)).trace), target,
                 interface);
}

TEST_CASE("A rescale in high words gives TFLite's result, ties and dead channels included") {
  using namespace lowering;
  Random random(0);
  int forms = 0;
  int wrong = 0;
  for (int round = 0; round < 4000; ++round) {
    const int64_t zero_point = random.between(-128, 127);
    const int64_t reach = int64_t{1} << random.between(1, 30);
    const int64_t bias = random.chance(0.2) ? random.between(-half_of_i32, half_of_i32 - 1) : 0;
    // A power of two makes many ties.
    const RescaleProblem problem{half_of_i32 + (random.chance(0.3) ? 0 : random.below(half_of_i32)),
                                 random.between(-31, 3),
                                 {bias - reach, bias + reach},
                                 {random.chance(0.5) ? 0 : -128 - zero_point, 127 - zero_point}};
    const std::optional<WordRescale> form = as_word_rescale(problem, zero_point);
    forms += form ? 1 : 0;
    for (int i = 0; form && i < 100; ++i) {
      const int64_t near = std::min(reach, int64_t{1} << random.below(31));
      const int64_t x = bias + (i < 2 ? ((2 * i) - 1) * reach : random.between(-near, near));
      const int64_t high = (static_cast<int32_t>(x << form->left) * form->multiplier) >> 32;
      const int64_t got =
          static_cast<int32_t>(high + form->offset + (x < 0 ? form->tie : 0)) >> form->right;
      const Word exact = apply(Op::Rescale, DType::I32, DType::I32,
                               std::array{x, problem.multiplier, problem.exponent});
      const auto [least, most] = problem.outputs;
      wrong += std::clamp(got - zero_point, least, most) == std::clamp(exact, least, most) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
  CHECK(forms > 2500);
}

TEST_CASE("A Cortex-M4 keeps its weights as bytes, and widens only a few rows of the input") {
  const Convolution layer{
      .height = 32, .width = 16, .channels = 32, .filters = 32, .quantized = true};
  const Lowered code = by_default(task_of(description(layer)), "cortex-m4");
  CAPTURE(code);
  CHECK(code.kernel.constants.size() < 1.1 * 32 * 9 * 32);
  CHECK(code.kernel.workspace_bytes < 2 * 4 * 18 * 32);
  CHECK(code.count("high_word") > 0);
  CHECK(code.count("mul_high") == 0);
  CHECK(code.count("select") == 0);  // A row of padding is told by one test.
}

TEST_CASE("A pool of bytes needs no float on a microcontroller") {
  const Task task = task_of(description(
      R"({"name": "x", "shape": [1, 7, 6, 4], "quantization": {"scale": 0.1, "zero_point": 3}})",
      fmt::format(R"({{"op": "average_pool", "name": "y", "inputs": ["x"], "window": 3,
                      "padding": "{}", "quantization": {{"scale": 0.1, "zero_point": 3}}}})",
                  GENERATE("same", "valid"))));
  CHECK(by_default(task, "x86-64-v3").count("f32") > 0);
  CHECK(by_default(task, "rv32imc").count("f32") == 0);
}

TEST_CASE("A core with no cache leaves out a trace's prefetches") {
  const Task task = task_of(dense(8, 64, 64));
  const std::string trace = "reorder anchor i1 i0 r0\nprefetch anchor i1";
  CHECK(lowered(task, trace).count("prefetch") > 0);
  CHECK(lowered(task, trace, "cortex-m4").count("prefetch") == 0);
}

TEST_CASE("A kernel's lead is how far its stores run ahead of its loads") {
  const auto leads = [](const std::string& model, const std::string& trace) {
    return ir::leads_of(lowered(task_of(model), trace, "cortex-m4").kernel.function);
  };
  using Leads = std::vector<int64_t>;
  CHECK(leads(unary("abs", {100}), "") == Leads{0});
  // Its last store but one comes before it loads the first element.
  CHECK(leads(unary("transpose", {2, 50}), "") == Leads{4 * (98 - 49)});
  // Each result of a row reads the whole row of the input.
  CHECK(leads(dense(6, 10, 10), "compute_inline epilogue") == Leads{4 * 9});
  CHECK(leads(dense(6, 10, 10), "compute_inline epilogue\nreorder anchor i1 i0 r0") ==
        Leads{4 * 59});

  const Task shared = task_of(unary("abs", {100}));
  CHECK(ir::leads_of(lowered(shared, "parallel anchor i0", "llvm -num-cores=2").kernel.function)
            .empty());
}

}  // namespace
}  // namespace whet::testing
