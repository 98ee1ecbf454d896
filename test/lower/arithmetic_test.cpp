// Lowering's own arithmetic, held to much tighter bounds than the worker's check.
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/search/space.h"
#include "whet/workload/evaluate.h"

namespace whet::testing {
namespace {

Tensor run(Machine& machine, const Task& task, const Tensor& input) {
  const Program program =
      compile_task(task, propose(task.workload, machine.target).schedule, machine.target);
  return machine.worker.run({{input}, {task.workload.output_type()}}, program).outputs.front();
}

TEST_CASE("A NaN passes through a comparison with a constant") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  const Tensor input = Tensor::of_floats({16}, std::vector(16, std::nanf("")));
  for (const char* op : {"relu", "relu6", "hard_swish"}) {
    CAPTURE(op);
    CHECK((!machine ||
           std::isnan(run(*machine, task_of(unary(op, input.shape())), input).number(5))));
  }
}

TEST_CASE("Elementary functions are good to a few units in the last place") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (!machine) {
    return;
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> samples{0,    -0.0F, infinity, -infinity, std::nanf(""), 0.5F,   -0.5F,
                             1.5F, 2.5F,  1e-40F,   3e38F,     88.7F,         -87.0F, 8388609};
  if (machine->target.has("mve.fp")) {
    std::erase(samples, 1e-40F);  // Helium takes a subnormal number for 0.
  }
  Random random(0);
  while (samples.size() < 2000) {
    samples.push_back(static_cast<float>(
        std::ldexp(random.fraction() - 0.5, static_cast<int>(random.between(-12, 10)))));
  }
  const Tensor input = Tensor::of_floats({2000}, samples);
  for (const char* op : {"exp", "log", "tanh", "erf", "sin", "cos", "floor", "ceil", "round"}) {
    const Task task = task_of(unary(op, input.shape()));
    const Tensor got = run(*machine, task, input);
    const Tensor wanted = evaluate(task.workload, {&input, 1}, task.constants);
    int64_t worst = 0;
    for (; worst < input.size(); ++worst) {
      const double a = got.number(worst);
      const double b = wanted.number(worst);
      if (a != b && !(std::isnan(a) && std::isnan(b)) &&
          !(std::abs(a - b) <= (1e-6 * std::abs(b)) + 3e-38)) {
        break;
      }
    }
    CAPTURE(to_string(machine->target), op, samples[worst % input.size()]);
    CHECK(worst == input.size());
  }
}

TEST_CASE("The error function's tail is good to two units in the last place") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (!machine) {
    return;
  }
  std::vector<float> samples(3000);
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] = -2 - (static_cast<float>(i) / 1000);
  }
  const Tensor input = Tensor::of_floats({std::ssize(samples)}, samples);
  const Tensor got = run(*machine, task_of(unary("erf", input.shape())), input);
  double worst = 0;
  for (int64_t i = 0; i < input.size(); ++i) {
    worst = std::max(worst, std::abs(got.number(i) - std::erf(input.number(i))));
  }
  CAPTURE(to_string(machine->target));
  CHECK(worst <= 0x1p-23);
}

TEST_CASE("Functions that level off reach their limits, so that large inputs scale no error") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (!machine) {
    return;
  }
  const Tensor input = Tensor::of_floats({4}, std::vector{-1e30F, -1e6F, 1e6F, 1e30F});
  for (const auto& [op, attributes] :
       std::vector<std::pair<std::string, std::string>>{{"tanh", ""},
                                                        {"erf", ""},
                                                        {"sigmoid", ""},
                                                        {"swish", ""},
                                                        {"mish", ""},
                                                        {"gelu", ""},
                                                        {"gelu", R"("approximate": true)"}}) {
    const Task task = task_of(unary(op, input.shape(), attributes));
    CAPTURE(to_string(machine->target), op, attributes);
    CHECK(run(*machine, task, input) == evaluate(task.workload, {&input, 1}, task.constants));
  }
}

TEST_CASE("Floats become integers toward zero, and saturate") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (!machine) {
    return;
  }
  const Tensor input = Tensor::of_floats(
      {8}, std::vector{1.9F, -1.9F, 0.5F, std::nanf(""), 3e9F, -3e9F, 1e30F, -1e30F});
  for (const char* type : {"int8", "int32", "int64"}) {
    const Task task = task_of(unary("cast", input.shape(), fmt::format(R"("to": "{}")", type)));
    CAPTURE(to_string(machine->target), type);
    CHECK(run(*machine, task, input) == evaluate(task.workload, {&input, 1}, task.constants));
  }
}

struct Results {
  DType type;
  int64_t zero_point;
  int64_t floor;
};

/// Bytes made of i32 sums, with a multiplier for each of the columns.
Task requantization(const Shape& shape, const Results& bytes, int64_t reach, Random& random) {
  std::vector<Word> multipliers(shape[1]);
  std::vector<Word> exponents(shape[1]);
  for (int64_t i = 0; i < shape[1]; ++i) {
    multipliers[i] = random.chance(0.2) ? 1 << 30 : random.between(1 << 30, max_of(DType::I32));
    exponents[i] = random.between(-9, 1);
  }
  Graph graph;
  const Value sums = graph.input("x", {DType::I32, shape});
  const Value multiplier = graph.constant(Tensor::of_words({DType::I32, {shape[1]}}, multipliers));
  const Value exponent = graph.constant(Tensor::of_words({DType::I32, {shape[1]}}, exponents));
  const auto limit = static_cast<double>(reach);
  graph.output("y", graph.compute(shape, [&](const Indices& point) {
    const Expr scaled = make(Op::Rescale, {clamp(sums(point), -limit, limit),
                                           multiplier.broadcast(point), exponent.broadcast(point)});
    return max(saturate(bytes.type, scaled + static_cast<double>(bytes.zero_point)),
               static_cast<double>(bytes.floor));
  }));
  return extract_tasks(graph).front();
}

TEST_CASE("Every form of requantization is exact, ties and wrapping included") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (!machine) {
    return;
  }
  const Shape shape{4000, 16};
  Random random(0);
  std::vector<Word> sums(element_count(shape));
  for (Word& sum : sums) {
    const int64_t size = int64_t{1} << (random.chance(0.9) ? random.between(2, 17) : 31);
    sum = random.between(-size, size - 1);
  }
  const Tensor input = Tensor::of_words({DType::I32, {element_count(shape)}}, sums);
  using enum DType;
  for (const Results& bytes : std::initializer_list<Results>{
           {I8, -128, -128}, {I8, 5, -128}, {I8, 5, 5}, {I8, -9, -9}, {U8, 140, 140}}) {
    for (const int64_t reach : {int64_t{1} << 20, max_of(DType::I32)}) {
      const Task task = requantization(shape, bytes, reach, random);
      CAPTURE(to_string(machine->target), bytes.zero_point, bytes.floor, reach);
      CHECK(run(*machine, task, input) == evaluate(task.workload, {&input, 1}, task.constants));
    }
  }
}

}  // namespace
}  // namespace whet::testing
