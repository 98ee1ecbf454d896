// Matrix products.
#include <algorithm>
#include <array>

#include "operators/contraction.h"
#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/fused_activation.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Sizes batch_of(const Value& matrices) {
  Sizes batch = matrices.sizes();
  batch.resize(batch.size() - 2);
  return batch;
}

/// An element of the matrix of `operand` that belongs to the batch of `point`.
Indices element_of(const Value& operand, const Indices& point, Index row, Index column) {
  Indices indices(point.end() - operand.rank(), point.end() - 2);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (operand.size(axis) == 1) {
      indices[axis] = 0;
    }
  }
  indices.push_back(std::move(row));
  indices.push_back(std::move(column));
  return indices;
}

/// NumPy's product of the call's input and `right`: a vector is a row on the left and a column on
/// the right, and the result lacks that dimension.
Value multiply(Graph& graph, const Call& call, Value right) {
  Value left = call.input(0);
  const auto complaint = [&] {
    return fmt::format("cannot multiply {} by {}: the inner sizes differ", to_string(left.sizes()),
                       to_string(call.input(1).sizes()));
  };
  if (left.rank() == 0 || right.rank() == 0) {
    throw UserError("{}", complaint());
  }
  const Size depth = left.sizes().back();
  graph.size_table().require_equal(depth, right.size(std::max(right.rank() - 2, 0)), complaint);
  const bool is_row = left.rank() == 1;
  const bool is_column = right.rank() == 1;
  left = is_row ? graph.reshape(left, {1, depth}) : left;
  right = is_column ? graph.reshape(right, {depth, 1}) : right;

  Sizes shape = broadcast_together(graph, batch_of(left), batch_of(right));
  shape.push_back(left.size(left.rank() - 2));
  shape.push_back(right.sizes().back());
  const std::optional<Quantization>& scales = call.input(1).quantization;
  const auto left_at = [&](const Indices& point, const Indices& inner) {
    return element_of(left, point, point.end()[-2], inner[0]);
  };
  const auto right_at = [&](const Indices& point, const Indices& inner) {
    return element_of(right, point, inner[0], point.back());
  };
  const Value result = contract(graph, call,
                                {.shape = shape,
                                 .reduction = {depth},
                                 .input = left,
                                 .input_at = left_at,
                                 .weights = right,
                                 .weights_at = right_at,
                                 .channels = shape.back(),
                                 .scales_in_float = !scales || !scales->per_axis()});
  if (is_row) {
    shape.erase(shape.end() - 2);
  }
  if (is_column) {
    shape.pop_back();
  }
  return graph.reshape(result, shape);
}

std::vector<Value> define_matmul(Graph& graph, const Call& call) {
  return {multiply(graph, call, centered_weights(graph, call))};
}

std::vector<Value> define_dense(Graph& graph, const Call& call) {
  if (call.input(1).rank() != 2) {
    throw UserError("the weights are {}, but must be outputs x inputs",
                    to_string(call.input(1).type));
  }
  constexpr std::array<int64_t, 2> swapped = {1, 0};
  return {multiply(graph, call, Graph::transpose(centered_weights(graph, call), swapped))};
}

}  // namespace

std::vector<Operator> product_operators() {
  return {
      {.name = "dense",
       .inputs = {"input", "weights", "bias?"},
       .attributes = {activation_attribute(), wrap_sums_attribute()},
       .summary = "A fully connected layer on the last dimension. Weights are outputs x inputs.",
       .define = define_dense,
       .quantized = integer_contraction(0),
       .halves = Halves::Multiplied},
      {.name = "matmul",
       .inputs = {"left", "right", "bias?"},
       .attributes = {activation_attribute(), wrap_sums_attribute()},
       .summary = "NumPy's matrix product, with batches that broadcast.",
       .define = define_matmul,
       .quantized = integer_contraction(-1),
       .halves = Halves::Multiplied},
  };
}

}  // namespace whet
