// LLVM's own check of the machine code that it makes, which needs no machine to run it on.
#include <llvm/Support/CommandLine.h>

#include "machines.h"
#include "models.h"
#include "random_graph.h"
#include "testing.h"
#include "whet/codegen/library.h"
#include "whet/deploy/build.h"
#include "whet/target/platform.h"

namespace whet::testing {
namespace {

/// While one lives, bad machine code ends the process, with a report.
struct Verifier {
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup("verify-machineinstrs");

  Verifier() {
    REQUIRE(option != nullptr);
    REQUIRE_FALSE(option->addOccurrence(0, option->ArgStr, "true"));
  }
  Verifier(const Verifier&) = delete;
  Verifier& operator=(const Verifier&) = delete;
  ~Verifier() { option->reset(); }
};

std::vector<std::string> every_target() {
  std::vector<std::string> targets{"cortex-m4", "cortex-m55", "spacemit-k1",
                                   "llvm -mtriple=riscv64-linux-gnu",
                                   "llvm -mtriple=armv7a-linux-gnueabihf -mcpu=cortex-a7"};
  for (const Platform& platform : platforms()) {
    targets.push_back(platform.target);
  }
  return targets;
}

TEST_CASE_METHOD(Verifier, "LLVM finds nothing wrong with its machine code, for any target") {
  const size_t place = GENERATE(range<size_t>(0, every_target().size()));
  Target target = parse_target(every_target()[place]);
  target.threads = has_operating_system(target) && !target.is_gpu() ? 2 : 1;
  Random random(place);
  for (const std::string& text :
       {scaling_by_sixteen(), random_graph(random), random_graph(random)}) {
    CAPTURE(to_string(target), text);
    const Model model(graph_of(text));
    CHECK_FALSE(
        compile_library(module_of(build_model(model, {Database(), target}).plan), target, "m")
            .bytes.empty());
  }
}

}  // namespace
}  // namespace whet::testing
