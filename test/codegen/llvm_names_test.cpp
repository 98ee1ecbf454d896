// LLVM's passes and options are told by their names, which a new version may change.
#include "instruction_set.h"
#include "machine.h"
#include "testing.h"
#include "whet/target/platform.h"
#include "whet/target/presets.h"

namespace whet::codegen {
namespace {

TEST_CASE("LLVM offers each pass that an instruction set leaves out") {
  std::set<const InstructionSet*> tried;
  for (const Preset& preset : presets()) {
    CAPTURE(preset.name);
    const Target target = parse_target(preset.name);
    const InstructionSet& row = instruction_set_of(target);
    const std::vector<std::string> left_out = passes_left_out(target);
    if (is_microcontroller(target)) {
      CHECK(std::set<std::string>(left_out.begin(), left_out.end()) ==
            std::set<std::string>{"Canonicalize Freeze Instructions in Loops", "Constant Hoisting",
                                  "Loop Strength Reduction", "Machine Instruction Scheduler"});
      continue;
    }
    CHECK(std::set<std::string>(left_out.begin(), left_out.end()) ==
          std::set<std::string>(row.needless_passes.begin(), row.needless_passes.end()));
    CHECK(row.advances_own_pointers ==
          (std::ranges::count(left_out, "Loop Strength Reduction") > 0));
    tried.insert(&row);
  }
  CHECK(tried.size() == instruction_sets().size());
}

TEST_CASE("LLVM knows each option that it is given") {
  CHECK(unknown_llvm_options() == std::vector<std::string>());
}

}  // namespace
}  // namespace whet::codegen
