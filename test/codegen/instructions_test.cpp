// The instructions that speed depends on are in the assembly.
#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

TEST_CASE("Each target gets its own arithmetic", "[K5]") {
  const auto [target, integer, real] = GENERATE(table<std::string, std::string, std::string>({
      {"x86-64", "pmaddwd", "mulps"},
      {"x86-64-v3", "vpmaddwd", "vfmadd"},
      {"intel-alder-lake", "{vex}\tvpdpbusd", "vfmadd"},
      {"intel-skylake-server", "vpmaddwd", "%zmm"},
      {"intel-cascade-lake", "vpdpbusd", "%zmm"},
      {"raspberry-pi-3", "smlal", "fmla"},
      {"raspberry-pi-5", "sdot", "fmla"},
  }));
  Convolution layer{.height = 8, .width = 8, .channels = 32, .filters = 32};
  CAPTURE(target);
  CHECK_THAT(assembly_of(task_of(description(layer)), target), contains(real));
  layer.quantized = true;
  CHECK_THAT(assembly_of(task_of(description(layer)), target), contains(integer));
}

TEST_CASE("A product is tensorized whatever its layout, size and operands", "[K1]") {
  const int64_t size = GENERATE(4, 48);
  const std::string op = GENERATE("dense", "matmul");
  const bool is_constant = GENERATE(false, true);
  const std::string operand = fmt::format(R"("shape": [{0}, {0}], "type":)", size);
  const std::string weights = fmt::format(R"({} "int8")", operand);
  const Task task = task_of(description(
      fmt::format(R"({{"name": "x", {} "uint8"}}{})", operand,
                  is_constant ? "" : fmt::format(R"(, {{"name": "w", {}}})", weights)),
      fmt::format(R"({{"op": "{}", "name": "y", "inputs": ["x", {}]}})", op,
                  is_constant ? fmt::format(R"({{"seed": 1, {}}})", weights) : R"("w")")));
  CAPTURE(task.key.text);
  CHECK_THAT(assembly_of(task, "intel-cascade-lake"), contains("vpdpbusd"));

  Machine machine;
  CHECK(machine.fault_of(task, problem_of(task, machine.target, machine.worker),
                         propose(task.workload, machine.target).schedule) == "");
}

TEST_CASE("A trace is refused by a target that lacks its instruction") {
  const Task task = task_of(dense(8, 32, 32, true));
  const Schedule schedule = propose(task.workload, parse_target("intel-cascade-lake")).schedule;
  CHECK_THROWS_WITH(assembly_of(task, schedule, parse_target("x86-64-v3")),
                    contains("needs avx512vnni"));
}

}  // namespace
}  // namespace whet::testing
