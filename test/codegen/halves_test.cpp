// float16, as a type of tensors.
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

Tensor converted(Machine& machine, const Tensor& input, DType type) {
  const Task task = task_of(
      description(fmt::format(R"({{"name": "x", "type": "{}", "shape": [{}]}})",
                              long_name_of(input.dtype()), input.size()),
                  fmt::format(R"({{"op": "cast", "name": "y", "inputs": ["x"], "to": "{}"}})",
                              long_name_of(type))));
  const Program program =
      compile_task(task, propose(task.workload, machine.target).schedule, machine.target);
  return machine.worker.run({{input}, {task.workload.output_type()}}, program).outputs.front();
}

TEST_CASE("Every half widens exactly, and floats narrow to the nearest, ties to even") {
  std::optional<Machine> machine =
      Machine::of(GENERATE(Platform{"host"}, Platform{"nvidia/nvidia-a100", "emulate"}));
  constexpr int64_t infinity = 0x7c00;
  std::vector<Word> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  const Tensor wide =
      converted(*machine, Tensor::of_words({DType::F16, {1 << 16}}, all), DType::F32);
  CHECK(wide.number(1) == 0x1p-24);
  CHECK(wide.number(0xbc00) == -1);
  CHECK(wide.number(infinity - 1) == 65504);
  CHECK(std::isnan(wide.number(infinity + 1)));
  CHECK(std::ranges::all_of(all, [&](Word bits) {
    return (bits & 0x7fff) > infinity ? std::isnan(wide.number(bits))
                                      : wide.word(bits) == word_of(float_of_half(bits));
  }));

  // On, and on either side of, the middle between each two neighbours.
  std::vector<float> floats{NAN, 1e30F, -INFINITY};
  std::vector<Word> wanted{0x7e00, infinity, 0x8000 + infinity};
  for (Word low = 0; low < infinity; ++low) {
    const auto middle = static_cast<float>(
        low + 1 == infinity ? 65520 : (wide.number(low) + wide.number(low + 1)) / 2);
    floats.insert(floats.end(),
                  {std::nextafter(middle, 0.0F), -middle, std::nextafter(middle, INFINITY)});
    wanted.insert(wanted.end(), {low, 0x8000 + low + (low % 2), low + 1});
  }
  const Shape shape{std::ssize(floats)};
  CHECK(converted(*machine, Tensor::of_floats(shape, floats), DType::F16) ==
        Tensor::of_words({DType::F16, shape}, wanted));
  CHECK(std::ranges::equal(floats, wanted, {}, half_of));
}

TEST_CASE("Halves lower no float32 value's precision, and are never quantized") {
  const auto result_of = [](const std::string& operation) {
    const std::string inputs =
        R"({"name": "x", "shape": [4, 4]}, {"name": "h", "type": "float16", "shape": [4, 4]})";
    return graph_of(description(inputs, operation)).outputs().front().value.dtype();
  };
  CHECK(result_of(R"({"op": "dense", "name": "y", "inputs": ["x", "h"]})") == DType::F32);
  CHECK(result_of(R"({"op": "add", "name": "y", "inputs": ["h", "x"]})") == DType::F32);
  CHECK(result_of(R"({"op": "add", "name": "y", "inputs": ["h", {"values": [0.1]}]})") ==
        DType::F16);
  CHECK_THROWS_WITH(result_of(R"({"op": "quantize", "name": "y", "inputs": ["x"], "type": "float16",
                                  "quantization": {"scale": 0.5, "zero_point": 0}})"),
                    contains("float16 values cannot be quantized"));
}

TEST_CASE("What follows a product of halves is fused with it, and rounded once") {
  const std::string model = description(
      R"({"name": "x", "type": "float16", "shape": [20, 48]}, {"name": "z", "type": "float16", "shape": [20, 24]})",
      R"({"op": "dense", "name": "d", "inputs": ["x", {"type": "float16", "shape": [24, 48], "seed": 1}]},
         {"op": "add", "name": "a", "inputs": ["d", "z"]}, {"op": "gelu", "name": "y", "inputs": ["a"]})");
  const Task task = task_of(model);
  CHECK(task.workload.output_type().dtype == DType::F16);
  CHECK(task.key.text.find("cast.f16") == task.key.text.rfind("cast.f16"));
  CHECK_THAT(assembly_of(task, "nvidia/nvidia-a100"), contains("mma.sync"));
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  if (machine) {
    check_schedules(*machine, model, 0);
  }
}

}  // namespace
}  // namespace whet::testing
