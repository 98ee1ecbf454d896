// A layer that filters features, remembers each filter's last values, and filters those in time.
#include "operators/families.h"
#include "operators/fused_activation.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "whet/support/error.h"

namespace whet {
namespace {

enum Input : uint8_t { Features, FeatureWeights, TimeWeights, Memory, Bias };

/// The memory as batch x filters x time, without its oldest values and with `newest` after them.
Value shifted(Graph& graph, const Call& call, const Value& newest) {
  const Value& weights = call.input(TimeWeights);
  if (weights.rank() != 2 || newest.rank() != 2 || weights.size(0) != newest.size(1) ||
      weights.type.elements() == 0 || call.input(Memory).dtype() != newest.dtype()) {
    throw UserError("weights in time of {} and a memory of {} do not suit {} filtered features",
                    to_string(weights.sizes()), to_string(call.input(Memory).type),
                    to_string(newest.type));
  }
  const Value memory =
      graph.reshape(call.input(Memory), {newest.size(0), weights.size(0), weights.size(1)});
  graph.begin("svdf_memory");
  return graph.compute(
      memory.sizes(),
      [&](const Indices& at) {
        return memory.padded({at[0], at[1], at[2] + 1}, newest({at[0], at[1]}));
      },
      Ordering::RowMajor);
}

/// For each unit, `finish` of its bias and of `term` summed over its filters and all time.
Value filtered_in_time(Graph& graph, const Call& call, const Value& memory,
                       const std::function<Expr(const Expr&)>& term,
                       const std::function<Expr(const Expr&)>& finish) {
  const int64_t rank = call.integer("rank");
  const Shape& shape = call.input(TimeWeights).shape();
  if (rank < 1 || shape[0] % rank != 0 ||
      (call.has_input(Bias) && call.input(Bias).sizes() != Sizes{shape[0] / rank})) {
    throw UserError("the rank {} does not suit {} filters and the bias", rank, shape[0]);
  }
  graph.begin("svdf");
  const Value sums = graph.reduce(
      {memory.size(0), shape[0] / rank}, {rank, shape[1]}, Reducer::Sum,
      [&](const Indices& at, const Indices& tap) {
        const Index filter = (at[1] * rank) + tap[0];
        const Expr remembered = term(memory({at[0], filter, tap[1]}));
        return remembered * cast(remembered->type, call.input(TimeWeights)({filter, tap[1]}));
      });
  return graph.compute(sums.sizes(), [&](const Indices& at) {
    return finish(call.has_input(Bias) ? sums(at) + call.input(Bias)({at[1]}) : sums(at));
  });
}

std::vector<Value> define_svdf(Graph& graph, const Call& call) {
  const Value memory =
      shifted(graph, call,
              apply(graph, "dense", {{call.input(Features), call.input(FeatureWeights)}}).front());
  const auto activated = [&](const Expr& sum) { return activation_of(call).of_real(graph, sum); };
  return {filtered_in_time(graph, call, memory, std::identity(), activated),
          graph.reshape(memory, call.input(Memory).sizes())};
}

/// As TFLite has it: the factors are computed in float, and the result's range is its activation.
std::vector<Value> integer_svdf(Graph& graph, const Call& call, const Definition& define) {
  if (!call.input(Features).quantization) {
    return through_floats(graph, call, define);
  }
  const Encoding kept = encoding_of(call.input(Memory));
  const Encoding result = result_encoding(call);
  const float to_memory = encoding_of(call.input(Features)).scale *
                          encoding_of(call.input(FeatureWeights)).scale / kept.scale;
  const float to_result = kept.scale * encoding_of(call.input(TimeWeights)).scale / result.scale;
  const Value sums = apply(graph, "dense",
                           {.inputs = {call.input(Features), call.input(FeatureWeights)},
                            .output_dtype = DType::I32})
                         .front();
  const Value memory = shifted(graph, call, graph.compute(sums.sizes(), [&](const Indices& at) {
    return encoded(graph, rescale(graph, sums(at), to_memory), kept);
  }));
  const Value output = filtered_in_time(
      graph, call, memory,
      [&](const Expr& stored) {
        return kept.zero_point == 0 ? cast(DType::I32, stored)
                                    : centered(graph, stored, kept.zero_point);
      },
      [&](const Expr& sum) { return encoded(graph, rescale(graph, sum, to_result), result); });
  return {with_encoding(output, result),
          with_encoding(graph.reshape(memory, call.input(Memory).sizes()), kept)};
}

}  // namespace

std::vector<Operator> svdf_operators() {
  return {{.name = "svdf",
           .inputs = {"input", "feature_weights", "time_weights", "memory", "bias?"},
           .attributes = {{"rank", int64_t{1}, "How many filters make a unit."},
                          activation_attribute()},
           .summary = "TFLite's layer of filters in features and in time. Gives its result and the "
                      "next memory.",
           .define = define_svdf,
           .quantized = integer_svdf}};
}

}  // namespace whet
