// Operators that scale elements by statistics of their neighbours.
#include <numeric>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "operators/rows.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using Integers = std::vector<int64_t>;

/// The call's inputs 1 and 2, which scale and shift a normalized element.
struct Affine {
  std::optional<Value> scale;
  std::optional<Value> bias;

  Expr operator()(const Expr& x, const Indices& at) const {
    const Expr scaled = scale ? x * scale->broadcast(at) : x;
    return bias ? scaled + bias->broadcast(at) : scaled;
  }
};

Affine affine_of(const Call& call, const std::function<Value(const Value&)>& arranged) {
  require_domain(Domain::Floats, operands_of(call));
  const auto part = [&](size_t index) {
    return call.has_input(index) ? std::optional(arranged(call.input(index))) : std::nullopt;
  };
  return {part(1), part(2)};
}

/// `values`, one for each index of the input's `axis`, shaped to broadcast against the input.
Value along_axis(Graph& graph, const Value& values, const Value& input, size_t axis) {
  const int64_t channels = input.size(axis).fixed();
  if (values.shape() != Shape{channels}) {
    throw UserError("a parameter has the shape {}, but there are {} channels",
                    to_string(values.shape()), channels);
  }
  Shape shape(input.rank() - axis, 1);
  shape[0] = channels;
  return graph.reshape(values, shape);
}

/// The variance is taken about the mean, since the mean square less the squared mean cancels.
Value standardized(Graph& graph, const Call& call, const Value& input, const Integers& axes,
                   bool centered, const Affine& affine) {
  const Rows rows(graph, input, axes);
  std::optional<Value> mean;
  if (centered) {
    mean = rows.mean([](const Expr& x, const Indices&) { return x; });
  }
  const auto deviation = [&](const Expr& x, const Indices& at) {
    return mean ? x - mean->broadcast(at) : x;
  };
  const Value squares = rows.reduce(Reducer::Sum, [&](const Expr& x, const Indices& at) {
    const Expr distance = deviation(x, at);
    return distance * distance;
  });
  const Value factor = transformed(graph, squares, [&](const Expr& sum) {
    const Expr variance = sum / value_of(DType::F32, rows.length());
    return 1 / square_root(variance + parameter(graph, call, "epsilon"));
  });
  return graph.compute(input.sizes(), [&](const Indices& at) {
    return affine(deviation(input(at), at) * factor.broadcast(at), at);
  });
}

template <bool centered>
std::vector<Value> define_layer_norm(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Affine affine = affine_of(call, [&](const Value& values) {
    if (broadcast_together(graph, input.sizes(), values.sizes()) != input.sizes()) {
      throw UserError("a parameter of shape {} is larger than the input, {}",
                      to_string(values.sizes()), to_string(input.sizes()));
    }
    return values;
  });
  return {standardized(graph, call, input, call.integers("axes"), centered, affine)};
}

/// The channels' axis is split in two, the group and the place in it.
Value normalized_in_groups(Graph& graph, const Call& call, size_t axis, int64_t groups) {
  const Value& input = call.input(0);
  const int64_t channels = input.size(axis).fixed();
  if (axis == 0) {
    throw UserError("the first axis is the batch, and cannot hold the channels");
  }
  if (groups < 1 || channels % groups != 0) {
    throw UserError("{} channels do not make {} equal groups", channels, groups);
  }
  const auto split = [&](const Value& value, size_t place) {
    Sizes shape = value.sizes();
    shape[place] = channels / groups;
    shape.insert(shape.begin() + place, groups);
    return graph.reshape(value, shape);
  };
  const Affine affine = affine_of(
      call, [&](const Value& values) { return split(along_axis(graph, values, input, axis), 0); });
  Integers axes(input.rank());
  std::iota(axes.begin(), axes.end(), 1);
  std::erase(axes, axis);
  return graph.reshape(standardized(graph, call, split(input, axis), axes, true, affine),
                       input.sizes());
}

std::vector<Value> define_group_norm(Graph& graph, const Call& call) {
  const size_t axis = dimension_in(call.input(0), call.integer("axis"));
  return {normalized_in_groups(graph, call, axis, call.integer("groups"))};
}

std::vector<Value> define_instance_norm(Graph& graph, const Call& call) {
  const size_t axis = dimension_in(call.input(0), call.integer("axis"));
  return {normalized_in_groups(graph, call, axis, call.input(0).size(axis).fixed())};
}

std::vector<Value> define_batch_norm(Graph& graph, const Call& call) {
  require_domain(Domain::Floats, operands_of(call));
  const Value& input = call.input(0);
  const size_t axis = dimension_in(input, call.integer("axis"));
  const auto channels = [&](size_t index) {
    return along_axis(graph, call.input(index), input, axis);
  };
  const Value scale = channels(1);
  const Value bias = channels(2);
  const Value mean = channels(3);
  const Value variance = channels(4);
  const Value factor = graph.compute(scale.sizes(), [&](const Indices& at) {
    return scale(at) / square_root(variance(at) + parameter(graph, call, "epsilon"));
  });
  const Value shift = graph.compute(
      scale.sizes(), [&](const Indices& at) { return bias(at) - (mean(at) * factor(at)); });
  const Affine affine = {factor, shift};
  return {graph.compute(input.sizes(), [&](const Indices& at) { return affine(input(at), at); })};
}

template <int order>
std::vector<Value> define_unit_norm(Graph& graph, const Call& call) {
  require_domain(Domain::Floats, operands_of(call));
  const Value& input = call.input(0);
  const Value sum = Rows(graph, input, call.integers("axes"))
                        .reduce(Reducer::Sum, [](const Expr& x, const Indices&) {
                          return order == 1 ? make(Op::Abs, {x}) : x * x;
                        });
  const Value divisor = transformed(graph, sum, [&](const Expr& total) {
    const Expr norm =
        max(order == 1 ? total : square_root(total), parameter(graph, call, "epsilon"));
    return select(equal(norm, 0), 1, norm);
  });
  return {graph.compute(input.sizes(),
                        [&](const Indices& at) { return input(at) / divisor.broadcast(at); })};
}

std::vector<Value> define_local_response_norm(Graph& graph, const Call& call) {
  require_domain(Domain::Floats, operands_of(call));
  const Value& input = call.input(0);
  const size_t axis = dimension_in(input, call.integer("axis"));
  const int64_t size = call.integer("size");
  if (size < 1) {
    throw UserError("'size' must be positive, not {}", size);
  }
  const int64_t before = std::min((size - 1) / 2, input.size(axis).most());
  const int64_t after = std::min(size / 2, input.size(axis).most());
  const Value squares = graph.reduce(input.sizes(), {before + 1 + after}, Reducer::Sum,
                                     [&](Indices at, const Indices& tap) {
                                       at[axis] = at[axis] + tap[0] - before;
                                       const Expr x = input.padded(at, literal(DType::F32, 0));
                                       return x * x;
                                     });
  return {graph.compute(input.sizes(), [&](const Indices& at) {
    const Expr weight = graph.scalar(DType::F32, call.real("alpha") / static_cast<double>(size));
    const Expr base = parameter(graph, call, "bias") + (weight * squares(at));
    return input(at) / make(Op::Pow, {base, parameter(graph, call, "beta")});
  })};
}

}  // namespace

std::vector<Operator> normalization_operators() {
  const AttributeSpec epsilon = {"epsilon", 1e-5, "Added to the variance."};
  const AttributeSpec least_norm = {"epsilon", 0.0, "The least norm to divide by."};
  const AttributeSpec axes = {"axes", Integers{-1}, "The axes that statistics are taken over."};
  const AttributeSpec axis = {"axis", int64_t{-1}, "The channels' axis."};
  return {
      {.name = "batch_norm",
       .inputs = {"input", "scale", "bias", "mean", "variance"},
       .attributes = {axis, epsilon},
       .summary = "Standardizes each channel by given statistics, then scales and shifts it.",
       .define = define_batch_norm},
      {.name = "layer_norm",
       .inputs = {"input", "scale?", "bias?"},
       .attributes = {axes, epsilon},
       .summary = "Standardizes over some axes, then scales and shifts.",
       .define = define_layer_norm<true>},
      {.name = "rms_norm",
       .inputs = {"input", "scale?", "bias?"},
       .attributes = {axes, epsilon},
       .summary = "Divides by the root mean square over some axes, then scales and shifts.",
       .define = define_layer_norm<false>},
      {.name = "instance_norm",
       .inputs = {"input", "scale?", "bias?"},
       .attributes = {axis, epsilon},
       .summary = "Standardizes each channel of each batch entry, then scales and shifts it.",
       .define = define_instance_norm},
      {.name = "group_norm",
       .inputs = {"input", "scale?", "bias?"},
       .attributes = {{"groups", int64_t{1}, "The number of groups.", {}, true}, axis, epsilon},
       .summary = "As instance_norm, with the statistics of groups of channels.",
       .define = define_group_norm},
      {.name = "l1_normalize",
       .inputs = {"input"},
       .attributes = {axes, least_norm},
       .summary = "Divides by the sum of magnitudes. Zeros stay zeros.",
       .define = define_unit_norm<1>},
      {.name = "l2_normalize",
       .inputs = {"input"},
       .attributes = {axes, least_norm},
       .summary = "Divides by the Euclidean norm. Zeros stay zeros.",
       .define = define_unit_norm<2>},
      {.name = "local_response_norm",
       .inputs = {"input"},
       .attributes = {{"size", int64_t{1}, "The number of channels in the window.", {}, true},
                      {"alpha", 1e-4, "The weight of the mean square."},
                      {"beta", 0.75, "The exponent."},
                      {"bias", 1.0, "The constant term."},
                      axis},
       .summary = "x / (bias + alpha * the mean square of neighbouring channels)^beta.",
       .define = define_local_response_norm},
  };
}

}  // namespace whet
