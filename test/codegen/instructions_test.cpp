// The instructions that speed depends on are in the assembly.
#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/codegen/codegen.h"
#include "whet/codegen/library.h"
#include "whet/lower/lower.h"
#include "whet/lower/print.h"
#include "whet/search/space.h"
#include "whet/support/text.h"

namespace whet::testing {
namespace {

TEST_CASE("Each target gets its own arithmetic") {
  const auto [target, integer, real] = GENERATE(table<std::string, std::string, std::string>({
      {"x86-64", "pmaddwd", "mulps"},
      {"x86-64-v3", "vpmaddwd", "vfmadd"},
      {"intel-alder-lake", "{vex}\tvpdpbusd", "vfmadd"},
      {"intel-skylake-server", "vpmaddwd", "%zmm"},
      {"intel-cascade-lake", "vpdpbusd", "%zmm"},
      {"raspberry-pi-3", "smlal", "fmla"},
      {"raspberry-pi-5", "sdot", "fmla"},
      {"raspberry-pi-5", "sqrdmulh", "fmla"},
      {"aws-graviton3", "smmla", "fmla"},
      {"rv64gcv", "vwmacc", "vfma"},
      {"cortex-m4", "smlad", "vfma.f32"},
      {"cortex-m55", "vmlava.s8", "vfma.f32"},
  }));
  Convolution layer{.height = 8, .width = 8, .channels = 32, .filters = 32};
  CAPTURE(target);
  CHECK(assembly_of(task_of(description(layer)), target).find(real) != std::string::npos);
  layer.quantized = true;
  CHECK(assembly_of(task_of(description(layer)), target).find(integer) != std::string::npos);
}

TEST_CASE("RISC-V's vectors never convert toward zero, which qemu 7 dies of") {
  const std::string type = GENERATE("int8", "int16", "int32", "int64");
  const Task task = task_of(unary("cast", {64}, fmt::format(R"("to": "{}")", type)));
  CHECK_THAT(assembly_of(task, "rv64gcv"), !contains("cvt.rtz"));
}

TEST_CASE("A core without vectors has one copy of a convolution's tile, and none for borders") {
  const std::string target = GENERATE("cortex-m3", "rv32imc");
  const auto length = [&](int64_t window) {
    const Convolution layer{.height = 12,
                            .width = 12,
                            .channels = 16,
                            .filters = 16,
                            .window = window,
                            .quantized = true};
    return assembly_of(task_of(description(layer)), target).size();
  };
  CHECK(length(3) < 3 * length(1));
}

TEST_CASE("Vectors of integers leave floats as they are on a core without any") {
  const Task task = task_of(dense(24, 32, 64));
  const auto products = [&](const std::string& target) {
    return std::ranges::count(split(assembly_of(task, target), " \t\n"), "__mulsf3");
  };
  CHECK(products("rv32imc") > 0);
  CHECK(products("rv32imc-zve32x") == products("rv32imc"));
  CHECK_THAT(assembly_of(task, "rv32imafc-zve32f"), contains("vfma"));
}

TEST_CASE("A table of bytes is read by shuffles") {
  const auto [target, instruction] = GENERATE(table<std::string, std::string>({
      {"x86-64-v3", "vpshufb"},
      {"llvm -mtriple=x86_64-linux-gnu -mcpu=icelake-server", "2b\t"},  // vpermi2b or vpermt2b
      {"raspberry-pi-3", "tbl"},
  }));
  const Task task = task_of(description(
      R"({"name": "x", "shape": [512], "quantization": {"scale": 0.05, "zero_point": 3}})",
      R"({"op": "sigmoid", "name": "y", "inputs": ["x"],
          "quantization": {"scale": 0.004, "zero_point": -128}})"));
  CHECK_THAT(assembly_of(task, target), contains(instruction));
}

TEST_CASE("Rows are fetched ahead only if they do not fit the cache") {
  CHECK_THAT(assembly_of(task_of(dense(20'000, 64, 64)), "x86-64-v3"), contains("prefetch"));
  CHECK_THAT(assembly_of(task_of(dense(20, 64, 64)), "x86-64-v3"), !contains("prefetch"));
}

TEST_CASE("Winograd's products fetch ahead for the transforms") {
  const Task task =
      task_of(description(Convolution{.height = 96, .width = 96, .channels = 32, .filters = 32}));
  const Target target = parse_target("x86-64-v3");
  const bool streams = GENERATE(false, true);
  const Schedule schedule =
      propose(task.workload, target, {{"winograd", 4}, {"stream", streams ? 1 : 0}}).schedule;
  const std::string code = to_string(lower(schedule, task.constants, target).function);
  CHECK((code.find("prefetch (in0") != std::string::npos) == streams);
  CHECK((code.find("prefetch output") != std::string::npos) == streams);
}

TEST_CASE("Kernels are fetched before their calls if the weights outgrow the cache") {
  const auto [target, bytes, warms] = GENERATE(table<std::string, int64_t, bool>({
      {"x86-64-v3", 1 << 20, true},
      {"x86-64-v3", 1 << 19, false},
      {"cortex-m55", 1 << 20, false},
  }));
  const Task task = task_of(dense(4, 8, 8));
  const Target parsed = parse_target(target);
  Module module = module_of(lower(propose(task.workload, parsed).schedule, task.constants, parsed));
  module.steps.push_back(module.steps.front());
  module.constants.pad(bytes);
  CAPTURE(target, bytes);
  CHECK((emit_llvm(module, parsed).find("llvm.prefetch") != std::string::npos) == warms);
}

TEST_CASE("A depthwise layer's bytes are packed in the order in which they are stored") {
  const Task task = task_of(description(Convolution{.height = 14,
                                                    .width = 14,
                                                    .channels = 64,
                                                    .filters = 64,
                                                    .groups = 64,
                                                    .quantized = true,
                                                    .activation = "relu"}));
  const Target target = parse_target("intel-cascade-lake");
  const std::string assembly =
      assembly_of(task, propose(task.workload, target, {{"turns", 1}}).schedule, target);
  CHECK_THAT(assembly, contains("vpackuswb") && !contains("vpermd") && !contains("vpaddd"));
}

TEST_CASE("Linking a library leaves the code of later kernels as it was") {
  const Task task = task_of(dense(24, 32, 64, true));
  const std::string before = assembly_of(task, "rv64gcv");
  const Target target = parse_target("x86-64");
  const Module module = module_of(lower(Schedule(task.workload), task.constants, target));
  package(compile_library(module, target, "model"), LibraryFormat::Shared);
  CHECK(assembly_of(task, "rv64gcv") == before);
  CHECK_THAT(before, contains("vwmacc"));
}

TEST_CASE("The inner loops of default schedules keep everything in registers") {
  const auto [target, instruction] = GENERATE(table<std::string, std::string>({
      {"x86-64-v3", "vpmaddwd"},
      {"intel-cascade-lake", "vpdpbusd"},
      {"raspberry-pi-3", "smlal"},
      {"raspberry-pi-5", "sdot"},
      {"aws-graviton3", "smmla"},
      {"rv64gcv", "vwmacc"},
      {"cortex-m4", "smlad"},
      {"cortex-m55", "vmlava"},
  }));
  const std::string assembly = assembly_of(task_of(dense(96, 96, 1024, true)), target);
  int loops = 0;
  for (size_t start = 0;
       (start = assembly.find("Inner Loop Header", start)) != std::string::npos;) {
    const size_t end = std::min(assembly.find("\n.LBB", start), assembly.find("%bb.", start));
    const std::string body = assembly.substr(start, end - start);
    if (body.find(instruction) != std::string::npos) {
      ++loops;
      CAPTURE(target);
      CHECK_THAT(body, !contains("Spill"));
      // With 14 registers, the end of a loop of some 75 instructions may wait on the stack.
      const size_t allowed = target == "cortex-m4" ? body.rfind("Reload") : std::string::npos;
      CHECK(body.find("Reload") == allowed);
    }
    start = end;
  }
  CAPTURE(target);
  CHECK(loops > 0);
}

TEST_CASE("A product is tensorized whatever its layout, size and operands") {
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
  CHECK(machine.fault_of(task, problem_of(task), propose(task.workload, machine.target).schedule) ==
        "");
}

TEST_CASE("A trace is refused by a target that lacks its instruction") {
  const Task task = task_of(dense(8, 32, 32, true));
  const Schedule schedule = propose(task.workload, parse_target("intel-cascade-lake")).schedule;
  CHECK_THROWS_WITH(assembly_of(task, schedule, parse_target("x86-64-v3")),
                    contains("needs avx512vnni"));
}

}  // namespace
}  // namespace whet::testing
