#include "whet/search/space.h"

#include "rules/rules.h"

namespace whet {
namespace {

void schedule_stage(rules::Sketch& sketch, const std::string& stage) {
  rules::Plan plan{rules::anatomy_of(sketch.schedule(), stage)};
  choose_vectors(sketch, plan);
  tile_registers(sketch, plan);
  arrange_reduction(sketch, plan);
  arrange_loops(sketch, plan);
  for (const std::string& cache : cache_operands(sketch, plan)) {
    schedule_stage(sketch, cache);
  }
}

}  // namespace

Proposal propose(const Workload& workload, const Target& target, const Decisions& wanted,
                 Random* random) {
  rules::Sketch sketch(workload, target, wanted, random);
  // Also where there is no epilogue, so that the trace serves the same anchor with one.
  if (workload.stages[workload.anchor()].reduces()) {
    sketch.step("compute_inline epilogue");
  }
  if (!use_winograd(sketch)) {
    fuse_rows(sketch);
  }
  rules::Names stages;
  for (const Nest& nest : sketch.schedule().nests) {
    stages.insert(stages.begin(), nest.name);
  }
  for (const std::string& stage : stages) {
    schedule_stage(sketch, stage);
  }
  return std::move(sketch).finish();
}

}  // namespace whet
