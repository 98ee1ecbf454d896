// No emulator runs AVX-512. So its kernels are also run here with their dot products spelled out,
// in as many of this machine's vectors as that takes.
#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/codegen/codegen.h"
#include "whet/search/problem.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

void spell_out(ir::Block& block, std::map<const Intrinsic*, Intrinsic>& plain) {
  for (ir::Instruction& instruction : block) {
    if (auto* dot = std::get_if<ir::Dot>(&instruction.action)) {
      Intrinsic& twin = plain.emplace(dot->intrinsic, *dot->intrinsic).first->second;
      twin.call = Intrinsic::Call::Plain;
      dot->intrinsic = &twin;
    } else if (auto* loop = std::get_if<ir::Loop>(&instruction.action)) {
      spell_out(loop->body, plain);
    } else if (auto* branch = std::get_if<ir::If>(&instruction.action)) {
      spell_out(branch->body, plain);
    }
  }
}

Target wide_target() {
  return parse_target("llvm -mtriple=x86_64-linux-gnu -mcpu=znver4");
}

std::optional<Machine> narrow_machine() {
  return Machine::of(platform_of("llvm -mtriple=x86_64-linux-gnu -mcpu=haswell"));
}

std::string fault_on(Machine& machine, const Assignment& assignment, const Proposal& proposal) {
  Kernel kernel =
      lower(proposal.schedule, assignment.task.constants, wide_target(), assignment.interface);
  std::map<const Intrinsic*, Intrinsic> plain;
  spell_out(kernel.function.body, plain);
  const TrialResult result =
      machine.worker.trial(laid_out(problem_of(assignment.task), assignment, {}),
                           compile_program(module_of(std::move(kernel)), machine.target));
  const auto* fault = std::get_if<Fault>(&result);
  return fault != nullptr ? fault->message + "\n" + to_string(proposal.trace) : "";
}

TEST_CASE("Two inputs of one signedness reach vpdpbusd") {
  std::optional<Machine> machine = narrow_machine();
  const std::string type = GENERATE("int8", "uint8");
  Random random(0);
  for (const std::string& text :
       {product(type, type, 9, 21, 37, false), strided_convolution(type, 7, 6, 18)}) {
    const Assignment assignment = alone(task_of(text));
    CHECK_THAT(to_string(propose(assignment, wide_target()).trace), contains("vpdpbusd"));
    for (int round = 0; machine && round < 3; ++round) {
      const Proposal proposal =
          propose(assignment, wide_target(), {{"shift_sign", 1}}, round == 0 ? nullptr : &random);
      CHECK(fault_on(*machine, assignment, proposal) == "");
    }
  }
}

TEST_CASE("Kernels for AVX-512 interleave their groups and flip their signs rightly") {
  std::optional<Machine> machine = narrow_machine();
  Random random(0);
  int with_turns = 0;
  for (int round = 0; machine && round < 16; ++round) {
    const int64_t channels = 16 * random.between(1, 6);
    const std::string text =
        description(Convolution{.height = random.between(1, 5),
                                .width = random.between(1, 9),
                                .channels = channels,
                                .filters = channels,
                                .window = round % 8 == 7 ? 5 : 3,
                                .stride = random.between(1, 2),
                                .groups = round % 8 == 3 ? 1 : channels,
                                .quantized = true,
                                .zero_point = -3,
                                .activation = round % 3 == 0 ? "none" : "relu"});
    Assignment assignment = alone(task_of(text));
    for (const TensorId tensor : {assignment.inputs().begin()->first, assignment.output()}) {
      if (random.chance(0.7)) {
        assignment.interface.flipped.insert(tensor);
      }
    }
    const Proposal proposal =
        propose(assignment, wide_target(), {}, round % 2 == 0 ? nullptr : &random);
    with_turns += proposal.trace.decisions.contains("turn_lanes") ? 1 : 0;
    CAPTURE(text);
    CHECK(fault_on(*machine, assignment, proposal) == "");
  }
  CHECK((!machine || with_turns >= 4));
}

}  // namespace
}  // namespace whet::testing
