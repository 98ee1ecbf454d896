// Operators that keep every element and change where it stands.
#include <algorithm>
#include <numeric>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using Integers = std::vector<int64_t>;

std::vector<Value> define_reshape(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  Sizes shape = call.sizes("shape");
  if (std::ranges::count(shape, -1) > 1) {
    throw UserError("the shape {} has more than one -1", to_string(shape));
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const Size known = shape.count();
    const Size all = input.sizes().count();
    std::optional<Size> rest = exact_quotient(all, known);
    // A guess becomes a condition on the sizes, or is refused, when the counts are compared.
    if (!rest && !all.is_fixed() && known.most() > 0) {
      rest = known.is_fixed() ? all / known.fixed() : all.most() / known.most();
    }
    if (!rest) {
      throw UserError("{} cannot be given the shape {}", to_string(input.sizes()),
                      to_string(call.sizes("shape")));
    }
    *open = *rest;
  }
  return {graph.reshape(input, shape)};
}

std::vector<Value> define_transpose(Graph& /*graph*/, const Call& call) {
  const Value& input = call.input(0);
  Integers permutation(input.rank());
  if (call.integers("permutation").empty()) {
    std::iota(permutation.rbegin(), permutation.rend(), 0);
  } else {
    std::ranges::copy(dimensions_in(input, for_each_dimension(call, "permutation").fixed()),
                      permutation.begin());
  }
  return {Graph::transpose(input, permutation)};
}

std::vector<Value> define_expand(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Sizes shape = broadcast_together(graph, input.sizes(), call.sizes("shape"));
  if (shape.count() == input.sizes().count()) {
    return {graph.reshape(input, shape)};
  }
  return {graph.compute(shape, [&](const Indices& at) { return input.broadcast(at); })};
}

std::vector<Value> define_tile(Graph& graph, const Call& call) {
  return {repeated(graph, call.input(0), for_each_dimension(call, "repeats"), Repeat::Whole)};
}

int64_t block_size_of(const Call& call) {
  const int64_t block = call.integer("block_size");
  if (call.input(0).rank() != 4) {
    throw UserError("the input must have 4 dimensions, not be {}", to_string(call.input(0).type));
  }
  if (block < 1) {
    throw UserError("the block size must be positive, not {}", block);
  }
  return block;
}

std::vector<Value> define_depth_to_space(Graph& graph, const Call& call) {
  const int64_t block = block_size_of(call);
  const Value& input = call.input(0);
  const Sizes shape = input.sizes();
  const int64_t area = element_count({block, block});
  if (shape[3].fixed() % area != 0) {
    throw UserError("{} channels do not make blocks of {}x{}", shape[3].fixed(), block, block);
  }
  const int64_t channels = shape[3].fixed() / area;
  const bool interleaved = call.flag("interleaved");
  const auto element = [&](const Indices& at) {
    const Index cell = (at[2] * block) + at[4];
    const Index channel = interleaved ? (at[5] * area) + cell : (cell * channels) + at[5];
    return input({at[0], at[1], at[3], channel});
  };
  const Value blocks = graph.compute({shape[0], shape[1], block, shape[2], block, channels},
                                     element, Ordering::RowMajor);
  return {graph.reshape(blocks, {shape[0], shape[1] * block, shape[2] * block, channels})};
}

std::vector<Value> define_space_to_depth(Graph& graph, const Call& call) {
  const int64_t block = block_size_of(call);
  const Value& input = call.input(0);
  const Sizes shape = input.sizes();
  const Size rows = shape[1] / block;
  const Size columns = shape[2] / block;
  const Sizes positions = {shape[1], shape[2]};
  require_sizes(graph, positions, {rows * block, columns * block}, [&] {
    return fmt::format("{} positions do not make blocks of {}x{}", to_string(positions), block,
                       block);
  });
  const int64_t channels = element_count({block, block, shape[3].fixed()});
  const auto element = [&](const Indices& at) {
    return input({at[0], (at[1] * block) + at[3], (at[2] * block) + at[4], at[5]});
  };
  Value blocks =
      graph.compute({shape[0], rows, columns, block, block, shape[3]}, element, Ordering::RowMajor);
  if (call.flag("interleaved")) {
    blocks = Graph::transpose(blocks, Integers{0, 1, 2, 5, 3, 4});
  }
  return {graph.reshape(blocks, {shape[0], rows, columns, channels})};
}

}  // namespace

std::vector<Operator> shape_operators() {
  const AttributeSpec block_size = {"block_size", int64_t{2}, "The side of a block.", {}, true};
  const AttributeSpec interleaved = {
      "interleaved", false, "Neighbouring channels fill one block, as in a pixel shuffle."};
  return {
      {.name = "reshape",
       .inputs = {"input"},
       .attributes = {{"shape", Integers{}, "The result's; one -1 takes what is left.", {}, true}},
       .summary = "The same elements, in row-major order, under another shape.",
       .define = define_reshape,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "transpose",
       .inputs = {"input"},
       .attributes = {{"permutation", Integers{},
                       "The input's axis for each of the result's; by default, reversed."}},
       .summary = "Reorders the dimensions.",
       .define = define_transpose,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "expand",
       .inputs = {"input"},
       .attributes = {{"shape", Integers{}, "The shape to broadcast with.", {}, true}},
       .summary = "Broadcasts to a larger shape.",
       .define = define_expand,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "tile",
       .inputs = {"input"},
       .attributes = {{"repeats", Integers{}, "The copies along each dimension.", {}, true}},
       .summary = "Repeats the whole input.",
       .define = define_tile,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "depth_to_space",
       .inputs = {"input"},
       .attributes = {block_size, interleaved},
       .summary = "Spreads the channels of a channels-last image over square blocks.",
       .define = define_depth_to_space,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "space_to_depth",
       .inputs = {"input"},
       .attributes = {block_size, interleaved},
       .summary = "Stacks square blocks of a channels-last image into channels.",
       .define = define_space_to_depth,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
  };
}

}  // namespace whet
