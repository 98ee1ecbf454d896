// Recurrent operators. Their states are variable tensors among their inputs, which they update.
#include "tflite/node.h"

namespace whet::tflite {
namespace {

using namespace format;

/// Where an operator has the inputs of one LSTM. Gates come in our order.
struct LstmPlaces {
  size_t weights = 1;  ///< The first of 17: weights, recurrence, peepholes, biases, projection.
  size_t states = 18;
  std::optional<size_t> gains = 20;

  size_t recurrence() const { return weights + 4; }
  size_t peepholes() const { return weights + 8; }
  size_t biases() const { return weights + 11; }
  size_t projection() const { return weights + 15; }
};

Value swapped_steps(const Value& sequence, bool is_time_major) {
  if (sequence.rank() != 3) {
    throw UserError("its input is {}, but must have 3 dimensions", to_string(sequence.type));
  }
  return is_time_major ? sequence : Graph::transpose(sequence, Integers{1, 0, 2});
}

/// A matrix as a sequence of one step.
Value one_step(const Node& node) {
  Sizes shape = node.input(0).sizes();
  shape.insert(shape.begin(), 1);
  return node.graph().reshape(node.input(0), shape);
}

/// The inputs of these places, one after another and each with its own scale. Those that are
/// absent are zeros. Nothing if all are.
std::optional<Value> stacked(const Node& node, const std::array<std::optional<size_t>, 4>& places) {
  Inputs parts;
  std::ranges::transform(places, std::back_inserter(parts), [&](std::optional<size_t> place) {
    const std::optional<Value> part = place ? node.optional_input(*place) : std::nullopt;
    return part ? std::optional(signed_if_hybrid(node, *part)) : part;
  });
  const auto present = std::ranges::find_if(parts, &std::optional<Value>::has_value);
  if (present == parts.end()) {
    return std::nullopt;
  }
  Value zeros = node.graph().constant(
      whet::Tensor((*present)->type, std::string((*present)->type.bytes(), '\0')),
      (*present)->quantization);
  whet::Quantization quantization;
  for (std::optional<Value>& part : parts) {
    const Value own = part.value_or(zeros);
    if (own.type != zeros.type || own.rank() == 0 ||
        own.quantization.has_value() != zeros.quantization.has_value() ||
        (own.quantization && own.quantization->axis != 0)) {
      throw UserError("its gates have weights of different kinds, {} and {}", to_string(own.type),
                      to_string(zeros.type));
    }
    for (int64_t row = 0; own.quantization && row < own.shape()[0]; ++row) {
      const auto& [scales, zero_points, axis] = *own.quantization;
      quantization.scales.push_back(scales[row % scales.size()]);
      quantization.zero_points.push_back(zero_points[row % scales.size()]);
    }
    part = stored_values(own);
  }
  Value whole = node.step("concat", parts, {{"axis", int64_t{0}}});
  whole.quantization = zeros.quantization ? std::optional(quantization) : std::nullopt;
  return whole;
}

std::optional<Value> four_gates(const Node& node, size_t first) {
  return stacked(node, {first, first + 1, first + 2, first + 3});
}

std::string recurrent_activation(Activation activation) {
  return activation == Activation::TANH ? "tanh" : activation_name(activation);
}

/// The scale and zero point of the hidden state before any projection, if the file has them.
std::vector<double> hidden_encoding_of(const Node& node) {
  constexpr size_t place = 4;  // After one for each gate.
  const Integers inner = integers_of(node.stored().intermediates());
  if (!node.input(0).quantization) {
    return {};
  }
  const std::optional<whet::Quantization> own =
      inner.size() == place + 1 ? node.tensors().declared_quantization(inner[place]) : std::nullopt;
  if (!own) {
    throw UserError(
        "it is not the kind of quantized LSTM that has a 16-bit cell and 5 intermediate tensors\n  "
        "convert the model again");
  }
  return {own->scales[0], static_cast<double>(own->zero_points[0])};
}

/// All the hidden states, steps first.
template <typename Options>
Value lstm_over(const Node& node, const Value& sequence, const LstmPlaces& places,
                bool is_backward = false) {
  const auto& options = node.options<Options>();
  const std::optional<Value> weights = four_gates(node, places.weights);
  const std::optional<Value> recurrence = four_gates(node, places.recurrence());
  if (!weights || !recurrence || recurrence->rank() != 2) {
    throw UserError("it needs a matrix of weights and one of recurrent weights for each gate");
  }
  const auto state = [&](size_t which, const Size& width) {
    return node.graph().reshape(node.input(places.states + which), {sequence.size(1), width});
  };
  const size_t peephole = places.peepholes();
  std::optional<Value> projection = node.optional_input(places.projection());
  if (projection) {
    projection = signed_if_hybrid(node, *projection);
  }
  const std::string activation = recurrent_activation(options.activation());
  const Values results =
      node.steps("lstm",
                 {sequence,
                  weights,
                  recurrence,
                  four_gates(node, places.biases()),
                  state(0, recurrence->size(1)),
                  {},
                  state(1, weights->size(0) / 4),
                  stacked(node, {peephole, peephole + 1, {}, peephole + 2}),
                  projection,
                  node.optional_input(places.projection() + 1),
                  places.gains ? four_gates(node, *places.gains) : std::nullopt},
                 {{"cell_activation", activation},
                  {"output_activation", activation},
                  {"coupled", std::string(node.optional_input(places.weights) ? "none" : "input")},
                  {"cell_clip", double{options.cell_clip()}},
                  {"projection_clip", double{options.projection_clip()}},
                  {"hidden_encoding", hidden_encoding_of(node)},
                  {"backward", is_backward}});
  node.update(places.states, results[1]);
  node.update(places.states + 1, results[2]);
  return results[0];
}

Values sequence_lstm(const Node& node) {
  using Options = UnidirectionalSequenceLSTMOptions;
  const bool is_time_major = node.options<Options>().time_major();
  return {swapped_steps(lstm_over<Options>(node, swapped_steps(node.input(0), is_time_major), {}),
                        is_time_major)};
}

Values lstm(const Node& node) {
  if (node.options<LSTMOptions>().is_basic()) {
    throw UserError(
        "the basic LSTM cell is not supported\n  convert the model with a newer converter");
  }
  const Value all = lstm_over<LSTMOptions>(node, swapped_steps(one_step(node), true), {});
  return {node.graph().reshape(all, {all.size(1), all.size(2)})};
}

Values bidirectional_lstm(const Node& node) {
  using Options = BidirectionalSequenceLSTMOptions;
  constexpr size_t second_input = 39;
  const auto& options = node.options<Options>();
  // For the second of these, TFLite's own kernel does not give what it gives for separate outputs.
  if (node.optional_input(second_input) || (options.merges_outputs() && !options.time_major())) {
    throw UserError(
        "a second input, and merged outputs with the batch first, are not supported\n  convert "
        "each direction as an LSTM of its own");
  }
  const Value sequence = swapped_steps(node.input(0), options.time_major());
  const Value forward =
      swapped_steps(lstm_over<Options>(node, sequence, {1, 35, {}}), options.time_major());
  const Value backward =
      swapped_steps(lstm_over<Options>(node, sequence, {18, 37, {}}, true), options.time_major());
  return options.merges_outputs()
             ? Values{node.step("concat", {forward, backward}, {{"axis", int64_t{2}}})}
             : Values{forward, backward};
}

Value rnn_over(const Node& node, const Value& sequence, Activation activation) {
  constexpr size_t state = 4;
  const Values results =
      node.steps("rnn",
                 {sequence, signed_if_hybrid(node, node.input(1)),
                  signed_if_hybrid(node, node.input(2)), node.input(3), node.input(state)},
                 {{"gate_activation", recurrent_activation(activation)}});
  node.update(state, results[1]);
  return results[0];
}

Values sequence_rnn(const Node& node) {
  const auto& options = node.options<SequenceRNNOptions>();
  return {swapped_steps(
      rnn_over(node, swapped_steps(node.input(0), options.time_major()), options.activation()),
      options.time_major())};
}

Values rnn(const Node& node) {
  const Value all = rnn_over(node, one_step(node), node.options<RNNOptions>().activation());
  return {node.graph().reshape(all, {all.size(1), all.size(2)})};
}

Values svdf(const Node& node) {
  constexpr size_t memory = 4;
  const auto& options = node.options<SVDFOptions>();
  const Values results =
      apply(node.graph(), "svdf",
            {.inputs = {node.input(0), signed_if_hybrid(node, node.input(1)),
                        signed_if_hybrid(node, node.input(2)), node.input(memory),
                        node.optional_input(3)},
             .attributes = {{"rank", int64_t{options.rank()}},
                            {"activation", activation_name(options.activation())}},
             .output_dtype = node.output_dtype(),
             .output_quantization = node.tensors().quantization(node.output(0))});
  node.update(memory, results[1]);
  return {results[0]};
}

}  // namespace

Translations recurrent_translations() {
  using enum Builtin;
  return {
      {BIDIRECTIONAL_SEQUENCE_LSTM, bidirectional_lstm},
      {LSTM, lstm},
      {RNN, rnn},
      {SVDF, svdf},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, sequence_lstm},
      {UNIDIRECTIONAL_SEQUENCE_RNN, sequence_rnn},
  };
}

}  // namespace whet::tflite
