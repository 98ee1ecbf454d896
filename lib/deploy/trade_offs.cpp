#include "whet/deploy/trade_offs.h"

#include <limits>
#include <optional>

#include <tbb/parallel_for.h>
#include <tbb/parallel_for_each.h>

#include "calls.h"
#include "fitter.h"
#include "fitting.h"
#include "samples.h"
#include "whet/codegen/library.h"
#include "whet/deploy/runs.h"

namespace whet {
namespace {

TradeOff current_of(const Fitter& fitter) {
  return {.plan = fitter.build().plan, .us = fitter.us()};
}

/// The quickest with the least workspace that the fitter comes to.
TradeOff with_least_workspace(Fitter fitter) {
  const auto workspace_of = [](const Fitter& any) { return any.build().plan.workspace_bytes; };
  std::optional<Fitter> leanest(fitter);
  int64_t least = workspace_of(fitter);
  while (fitter.save_workspace()) {
    if (const int64_t next = workspace_of(fitter); next < least) {
      least = next;
      leanest.emplace(fitter);
    }
  }
  leanest->regain_speed([&] { return workspace_of(*leanest) <= least; });
  return current_of(*leanest);
}

/// Halfway to the least size, and all the way.
void add_smaller(const Fitter& fitter, std::vector<TradeOff>& all) {
  Fitter smallest = fitter;
  if (smallest.save_size(std::numeric_limits<double>::max(), /*keeps_scratch=*/false)) {
    Fitter halfway = fitter;
    halfway.save_size((fitter.size() - smallest.size()) / 2, /*keeps_scratch=*/false);
    all.insert(all.end(), {current_of(halfway), current_of(smallest)});
  }
}

}  // namespace

std::vector<TradeOff> trade_offs_of(const Model& model, const Source& source) {
  Source frugal = source;
  frugal.ceilings = {.size = 0, .workspace = 0};
  std::vector<TradeOff> all;
  for_each_variant(model, frugal, {}, [&](const Build& build) {
    const Fitter fitter(build, model, frugal, {});
    if (all.empty()) {
      add_smaller(fitter, all);
    }
    all.insert(all.end(), {current_of(fitter), with_least_workspace(fitter)});
    return true;
  });
  tbb::parallel_for_each(all, [&](TradeOff& each) {
    each.footprint = footprint_of(compile_library(module_of(each.plan), source.target, "model"));
  });
  return all;
}

void measure_trade_offs(std::span<TradeOff> all, const Model& model, const Target& target,
                        Worker& worker, Seconds duration) {
  std::vector<Program> programs(all.size());
  tbb::parallel_for(size_t{0}, all.size(), [&](size_t i) {
    programs[i] = compile_program(module_of(all[i].plan), target);
  });
  const Shape run = middle_run(model);
  const std::vector<Standing> standings =
      worker.race(problem_with(model, {timing_inputs(model, run), run}), programs, duration);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].us = standings.front().median_us * standings[i].ratio;
  }
}

}  // namespace whet
