// Plans of small models, with the default schedules.
#pragma once

#include "models.h"
#include "whet/plan/plan.h"
#include "whet/search/space.h"

namespace whet::testing {

/// The same on every host.
inline Target plain_target() {
  return parse_target("llvm -mtriple=x86_64-linux-gnu -mcpu=haswell");
}

inline Plan plan_of(const Model& model, const Target& target = plain_target()) {
  Outline outline = outline_of(model, capabilities_of(target));
  std::vector<Implementation> implementations;
  implementations.reserve(outline.assignments.size());
  for (const auto& [task, interface] : outline.assignments) {
    const Proposal proposal = propose(task.workload, target);
    implementations.push_back(
        {proposal.trace, lower(proposal.schedule, task.constants, target, interface)});
  }
  return make_plan(model, std::move(outline), std::move(implementations));
}

/// Two convolutions of 13 and 16 filters named "a" and "b", and "both", their concatenation.
inline Model two_branches(const std::string& then) {
  return Model(graph_of(description(R"({"name": "x", "shape": [1, 7, 9, 8]})", R"(
      {"op": "conv", "name": "a", "inputs": ["x", {"shape": [13, 1, 1, 8], "seed": 1}]},
      {"op": "conv", "name": "b", "inputs": ["x", {"shape": [16, 3, 3, 8], "seed": 2}],
       "padding": "same"},
      {"op": "concat", "name": "both", "inputs": ["a", "b"]},)" + then)));
}

inline const std::string softmax_of_both = R"({"op": "softmax", "name": "y", "inputs": ["both"]})";

/// Three layers of 64 x 64, each with a bias of its own and the weights of a seed.
inline Model three_layers(int first, int second, int third) {
  const auto layer = [](const char* name, const char* input, int weights, int bias) {
    return fmt::format(R"({{"op": "dense", "name": "{}", "inputs": ["{}",
        {{"shape": [64, 64], "seed": {}}}, {{"shape": [64], "seed": {}}}]}})",
                       name, input, weights, bias);
  };
  return Model(graph_of(description(R"({"name": "x", "shape": [8, 64]})",
                                    layer("a", "x", first, 11) + "," + layer("b", "a", second, 12) +
                                        "," + layer("y", "b", third, 13))));
}

}  // namespace whet::testing
