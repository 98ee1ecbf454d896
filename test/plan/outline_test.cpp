#include "layers.h"
#include "plans.h"
#include "testing.h"
#include "whet/plan/layouts.h"

namespace whet::testing {
namespace {

Outline outline_for(const Model& model, const Target& target = plain_target()) {
  return outline_of(model, capabilities_of(target));
}

TEST_CASE("A concatenation's parts are laid out inside it, and it gets no kernel") {
  const Model model = two_branches(softmax_of_both);
  const Outline outline = outline_for(model);
  REQUIRE(model.tasks.size() == 4);
  REQUIRE(outline.assignments.size() == 3);

  const Assignment& second = outline.assignments[1];
  REQUIRE(second.output_layout() != nullptr);
  CHECK(*second.output_layout() == Layout{{63, 16}, {29, 1}});
  CHECK(second.output_extent().elements() == (62 * 29) + 16);
  CHECK(outline.parts.at(second.task.output).whole == model.tasks[2].output);
  CHECK(outline.parts.at(second.task.output).offset == 13 * sizeof(float));
  CHECK(outline.assignments[2].output_layout() == nullptr);

  const std::vector<Writers> writers = writers_of(model, outline);
  CHECK_FALSE(writers[2].own.has_value());
  CHECK(writers[2].of_parts == std::vector<size_t>{0, 1});
  CHECK(writers[3].own == 2);
}

TEST_CASE("Another task reads a part where it lies in the concatenation") {
  const Model model = two_branches(R"(
      {"op": "softmax", "name": "wide", "inputs": ["both"]},
      {"op": "softmax", "name": "narrow", "inputs": ["a"]},
      {"op": "concat", "name": "y", "inputs": ["wide", "narrow"], "axis": 3})");
  const Outline outline = outline_for(model);
  CHECK_FALSE(writers_of(model, outline)[2].own.has_value());
  CHECK(outline.assignments[3].interface.layouts.at(TensorId{0}) == Layout{{63, 13}, {29, 1}});
}

TEST_CASE("A concatenation is copied if a product reads a part") {
  const Model model = two_branches(R"(
      {"op": "softmax", "name": "wide", "inputs": ["both"]},
      {"op": "conv", "name": "narrow", "inputs": ["a", {"shape": [4, 1, 1, 13], "seed": 3}]},
      {"op": "concat", "name": "y", "inputs": ["wide", "narrow"], "axis": 3})");
  const Outline outline = outline_for(model);
  CHECK(outline.assignments[0].output_layout() == nullptr);
  CHECK(outline.assignments[1].output_layout() == nullptr);
  CHECK(writers_of(model, outline)[2].own == 2);
}

TEST_CASE("Bytes between kernels are kept in the signedness that the target multiplies") {
  const Model model(graph_of(description(PrunedLayers{.quantized = true})));
  CHECK(outline_for(model).flipped.empty());
  CHECK(outline_of(model, {.multiplied_bytes = DType::I8}).flipped.empty());
  const Outline outline = outline_of(model, {.multiplied_bytes = DType::U8});
  CHECK(outline.flipped == std::set{model.tasks[0].output, model.tasks[1].output});
  std::vector<size_t> flips;
  flips.reserve(outline.assignments.size());
  for (const Assignment& assignment : outline.assignments) {
    flips.push_back(assignment.interface.flipped.size());
  }
  CHECK(flips == std::vector<size_t>{1, 2, 1});
}

TEST_CASE("A concatenation is copied where kernels count on aligned arguments") {
  const Model model = two_branches(softmax_of_both);
  const Outline outline = outline_of(model, {.argument_alignment = 16});
  CHECK(outline.assignments.size() == model.tasks.size());
  CHECK(outline.parts.empty());
}

TEST_CASE("Only the tasks that have a constant in common share their tables") {
  std::vector<bool> shares;
  for (const Assignment& assignment : outline_for(three_layers(1, 2, 1)).assignments) {
    shares.push_back(assignment.interface.shares_tables);
  }
  CHECK(shares == std::vector{true, false, true});
}

TEST_CASE("A tensor is laid out with gaps, and gathered again") {
  const Layout layout{{2, 3}, {5, 1}};
  const Tensor dense = Tensor::of_words({DType::I16, {2, 3}}, std::vector<Word>{1, 2, 3, 4, 5, -6});
  CHECK(lay_out(dense, layout).words() == std::vector<Word>{1, 2, 3, 0, 0, 4, 5, -6});
  CHECK(gaps_of(layout).words() == std::vector<Word>{0, 0, 0, 1, 1, 0, 0, 0});
  CHECK(gather(lay_out(dense, layout), layout) == dense);

  const Deadline passed(Clock::now(), Seconds(0));
  CHECK_THROWS_AS(lay_out(dense, layout, passed), OutOfTime);
  CHECK_THROWS_AS(gaps_of(layout, passed), OutOfTime);
}

}  // namespace
}  // namespace whet::testing
