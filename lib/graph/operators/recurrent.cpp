// Recurrent layers. The input's products are taken for all steps at once, and a loop does the rest.
#include "operators/recurrent.h"

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using namespace recurrent;
using Inputs = std::vector<std::optional<Value>>;

/// The attributes that name a layer's activations, in the order of "alphas" and "betas".
constexpr std::array activation_roles{"gate_activation", "cell_activation", "output_activation"};

/// Builds a layer out of other operators.
class Layer {
 public:
  Layer(Graph& graph, const Call& call, int64_t gates)
      : graph_(graph), call_(call), units_(units_of(call, gates)) {}

  int64_t units() const { return units_; }

  std::optional<Value> optional(size_t place) const {
    return call_.has_input(place) ? call_.inputs[place] : std::nullopt;
  }

  Value operator()(std::string_view name, Inputs inputs, Attributes attributes = {}) const {
    return apply(graph_, name, {std::move(inputs), std::move(attributes)}).front();
  }

  Value number(double value) const {
    return graph_.constant(Tensor::of_floats({}, std::array{static_cast<float>(value)}));
  }

  /// Some gates' share of a dimension.
  Value gates_of(const Value& value, int64_t axis, int64_t first, int64_t count = 1) const {
    return narrowed(graph_, value, dimension_in(value, axis), first * units_, count * units_);
  }

  /// Within plus and minus an attribute, unless that is 0.
  Value limited(const Value& value, std::string_view attribute) const {
    const double limit = call_.real(attribute);
    return limit > 0 ? (*this)("clip", {value}, {{"min", -limit}, {"max", limit}}) : value;
  }

  Value activated(size_t role, const Value& value) const {
    const std::string& name = call_.text(activation_roles.at(role));
    const auto parameter = [&](std::string_view list) {
      return role < call_.reals(list).size() ? call_.reals(list)[role] : 0;
    };
    const double alpha = parameter("alphas");
    const double beta = parameter("betas");
    const Layer& op = *this;
    if (name == "affine") {
      return op("add", {op("mul", {value, number(alpha)}), number(beta)});
    }
    if (name == "scaled_tanh") {
      return op("mul", {op("tanh", {op("mul", {value, number(beta)})}), number(alpha)});
    }
    if (name == "none" || name == "relu_n1_to_1") {
      return name == "none" ? value : op("clip", {value}, {{"min", -1.0}, {"max", 1.0}});
    }
    Attributes attributes;
    for (const AttributeSpec& spec : find_operator(name).attributes) {
      attributes[spec.name] = spec.name == "alpha" ? alpha : beta;
    }
    return op(name, {value}, attributes);
  }

  Value one_minus(const Value& value) const { return (*this)("sub", {number(1), value}); }

 private:
  Graph& graph_;
  const Call& call_;
  int64_t units_;
};

std::vector<Value> define_rnn(Graph& graph, const Call& call) {
  const Layer op(graph, call, 1);
  const auto step = [&](const Value& row, std::span<const Value> states) {
    const Value sum = op("add", {op("dense", {states[0], call.input(Recurrence)}), row});
    return std::vector{op.activated(0, op.limited(sum, "clip"))};
  };
  return recur(graph, call,
               op("dense", {call.input(Sequence), call.input(Weights), op.optional(Bias)}),
               {initial_state(graph, call, Hidden, op.units())}, step);
}

std::vector<Value> define_gru(Graph& graph, const Call& call) {
  constexpr int64_t gates = 3;  // Update, reset and candidate.
  const Layer op(graph, call, gates);
  const auto product = [&](const Value& hidden, int64_t first, int64_t count) {
    std::optional<Value> bias = op.optional(RecurrentBias);
    if (bias) {
      bias = op.gates_of(graph.reshape(*bias, {gates * op.units()}), 0, first, count);
    }
    return op("dense", {hidden, op.gates_of(call.input(Recurrence), 0, first, count), bias});
  };
  const bool resets_after = call.flag("resets_after_product");
  const auto step = [&](const Value& row, std::span<const Value> states) {
    const Value& hidden = states[0];
    const Value products = product(hidden, 0, resets_after ? gates : 2);
    const auto sum_for = [&](int64_t gate, const Value& recurrent) {
      return op.limited(op("add", {op.gates_of(row, -1, gate), recurrent}), "clip");
    };
    const Value update = op.activated(0, sum_for(0, op.gates_of(products, -1, 0)));
    const Value reset = op.activated(0, sum_for(1, op.gates_of(products, -1, 1)));
    const Value candidate =
        op.activated(1, sum_for(2, resets_after ? op("mul", {reset, op.gates_of(products, -1, 2)})
                                                : product(op("mul", {reset, hidden}), 2, 1)));
    return std::vector{
        op("add", {op("mul", {op.one_minus(update), candidate}), op("mul", {update, hidden})})};
  };
  return recur(graph, call,
               op("dense", {call.input(Sequence), call.input(Weights), op.optional(Bias)}),
               {initial_state(graph, call, Hidden, op.units())}, step);
}

/// What goes into a gate's activation. `sums` has the products for all gates.
Value lstm_gate(const Layer& op, const Call& call, Gate gate, const Value& sums,
                const Value& cell) {
  constexpr double epsilon = 1e-8;  // TFLite's, which alone has layer normalization here.
  const auto own = [&](const Value& all) {
    return op.gates_of(all, -1, static_cast<int64_t>(gate));
  };
  Value sum = own(sums);
  if (call.has_input(Peepholes) && gate != Gate::Cell) {
    sum = op("add", {sum, op("mul", {own(call.input(Peepholes)), cell})});
  }
  if (call.has_input(Gains)) {
    const std::optional<Value> bias = op.optional(Bias);
    sum = op("layer_norm", {sum, own(call.input(Gains)), bias ? own(*bias) : bias},
             {{"epsilon", epsilon}});
  }
  return op.limited(sum, "clip");
}

std::vector<Value> lstm_step(const Layer& op, const Call& call, const Value& row,
                             const Value& hidden, const Value& old_cell) {
  const Value sums = op("add", {op("dense", {hidden, call.input(Recurrence)}), row});
  const auto opening = [&](Gate gate, const Value& cell) {
    return op.activated(gate == Gate::Cell ? 1 : 0, lstm_gate(op, call, gate, sums, cell));
  };
  const std::string& coupled = call.text("coupled");
  const Value keeping = coupled == "forget" ? op.one_minus(opening(Gate::Input, old_cell))
                                            : opening(Gate::Forget, old_cell);
  const Value taking = coupled == "input" ? op.one_minus(keeping) : opening(Gate::Input, old_cell);
  const Value cell = op.limited(op("add", {op("mul", {keeping, old_cell}),
                                           op("mul", {taking, opening(Gate::Cell, old_cell)})}),
                                "cell_clip");
  Value output = op("mul", {opening(Gate::Output, cell), op.activated(2, cell)});
  if (call.has_input(Projection)) {
    output = op.limited(op("dense", {output, call.input(Projection), op.optional(ProjectionBias)}),
                        "projection_clip");
  }
  return {output, cell};
}

std::vector<Value> define_lstm(Graph& graph, const Call& call) {
  const Layer op(graph, call, lstm_gates);
  const std::optional<Value> early_bias = call.has_input(Gains) ? std::nullopt : op.optional(Bias);
  return recur(graph, call, op("dense", {call.input(Sequence), call.input(Weights), early_bias}),
               {initial_state(graph, call, Hidden, call.input(Recurrence).shape()[1]),
                initial_state(graph, call, Cell, op.units())},
               [&](const Value& row, std::span<const Value> states) {
                 return lstm_step(op, call, row, states[0], states[1]);
               });
}

/// Whether the call has no lengths, or only the whole one.
bool takes_all_steps(const Graph& graph, const Call& call) {
  if (!call.has_input(Lengths)) {
    return true;
  }
  const std::optional<Sizes> known = graph.sizes_in(call.input(Lengths));
  return known && std::ranges::count(*known, call.input(Sequence).size(0)) == std::ssize(*known);
}

/// Steps x batch x 1: whether a step is within its sequence.
Value active_steps(Graph& graph, const Call& call) {
  const Value& lengths = call.input(Lengths);
  const Sizes shape = call.input(Sequence).sizes();
  require_domain(Domain::Integers, {&lengths, 1});
  require_sizes(graph, lengths.sizes(), {shape[1]},
                [] { return "it needs a length for each sequence"; });
  graph.begin("lengths");
  return graph.compute(
      {shape[0], shape[1], 1},
      [&](const Indices& at) {
        return less(position(at[0]), checked_length(lengths({at[1]}), shape[0]));
      },
      Ordering::RowMajor);
}

/// Without `otherwise`, zeros.
Value where_active(Graph& graph, const Value& is_active, const Value& value,
                   const Value* otherwise = nullptr) {
  graph.begin("where");
  return graph.compute(value.sizes(), [&](const Indices& at) {
    return select(is_active.broadcast(at), value(at),
                  otherwise != nullptr ? (*otherwise)(at) : literal(value.dtype(), 0));
  });
}

std::vector<AttributeSpec> attributes_with(std::initializer_list<const char*> activations,
                                           std::vector<AttributeSpec> specs) {
  constexpr std::array meanings{"Of the gates.", "Of what the state takes in.",
                                "Of the cell, on its way out."};
  for (size_t role = 0; const char* fallback : activations) {
    specs.push_back(
        {activation_roles.at(role),
         std::string(fallback),
         meanings.at(role),
         {"sigmoid", "tanh", "relu", "relu6", "relu_n1_to_1", "none", "affine", "leaky_relu",
          "thresholded_relu", "scaled_tanh", "hard_sigmoid", "elu", "softsign", "softplus"}});
    ++role;
  }
  specs.insert(specs.end(),
               {{"alphas", std::vector<double>{}, "The first parameter of each activation."},
                {"betas", std::vector<double>{}, "The second."},
                {"clip", 0.0, "Unless 0, a limit on what goes into each gate."},
                {"backward", false, "Go from the last step to the first."}});
  return specs;
}

}  // namespace

int64_t units_of(const Call& call, int64_t gates) {
  const Value& input = call.input(Sequence);
  const Value& weights = call.input(Weights);
  const Value& recurrence = call.input(Recurrence);
  if (input.rank() != 3 || weights.rank() != 2 || recurrence.rank() != 2 ||
      weights.size(0) != recurrence.size(0) || weights.shape()[0] % gates != 0 ||
      weights.shape()[0] == 0) {
    throw UserError("an input of {} and weights of {} and {} make no recurrent layer with {} gates",
                    to_string(input.sizes()), to_string(weights.sizes()),
                    to_string(recurrence.sizes()), gates);
  }
  for (const size_t place : {Bias, Peepholes, Gains}) {
    if (call.has_input(place) && call.input(place).sizes() != Sizes{weights.size(0)}) {
      throw UserError("its input {} is {}, but must have one value for each of {} rows", place,
                      to_string(call.input(place).sizes()), weights.shape()[0]);
    }
  }
  return weights.shape()[0] / gates;
}

Value initial_state(Graph& graph, const Call& call, size_t place, int64_t width) {
  const Sizes shape{call.input(Sequence).size(1), width};
  if (!call.has_input(place)) {
    graph.begin("zeros");
    return graph.compute(shape, [](const Indices&) { return literal(DType::F32, 0); });
  }
  const Value& state = call.input(place);
  require_sizes(graph, state.sizes(), shape, [&] {
    return fmt::format("a state is {}, but must be {}", to_string(state.sizes()), to_string(shape));
  });
  return state;
}

std::vector<Value> recur(Graph& graph, const Call& call, const Value& series,
                         const std::vector<Value>& states, const RecurrentStep& step) {
  const bool is_backward = call.flag("backward");
  Graph::Round start{states, {{series, is_backward}}};
  if (!takes_all_steps(graph, call)) {
    start.series.push_back({active_steps(graph, call), is_backward});
  }
  const auto body = [&](const Size& /*round*/, const Graph::Round& given) {
    Graph::Round next{step(given.series[0].value, given.carried)};
    Value output = next.carried[0];
    if (given.series.size() > 1) {
      const Value& is_active = given.series[1].value;
      output = where_active(graph, is_active, output);
      for (size_t i = 0; i < next.carried.size(); ++i) {
        next.carried[i] = where_active(graph, is_active, next.carried[i], &given.carried[i]);
      }
    }
    next.series = {{output, is_backward}};
    return next;
  };
  Graph::Round end;
  if (series.size(0) == 1) {
    // A streaming model's one step needs no loop.
    for (Graph::Series& each : start.series) {
      const Sizes shape = each.value.sizes();
      each.value = graph.reshape(each.value, {shape[1], shape[2]});
    }
    end = body(0, start);
    Value& output = end.series[0].value;
    output = graph.reshape(output, {1, output.size(0), output.size(1)});
  } else {
    end = graph.repeat(series.size(0), start, body);
  }
  end.carried.insert(end.carried.begin(), end.series[0].value);
  return end.carried;
}

std::vector<Operator> recurrent_operators() {
  const auto inputs_with = [](std::vector<std::string> own) {
    own.insert(own.begin(), {"input", "weights", "recurrence", "bias?", "hidden?", "lengths?"});
    return own;
  };
  return {
      {.name = "rnn",
       .inputs = inputs_with({}),
       .attributes = attributes_with({"tanh"}, {}),
       .summary = "A plain recurrent layer over steps x batch x features. Gives all hidden states, "
                  "and the last.",
       .define = define_rnn},
      {.name = "gru",
       .inputs = inputs_with({"recurrent_bias?"}),
       .attributes = attributes_with(
           {"sigmoid", "tanh"},
           {{"resets_after_product", true, "As in PyTorch; else the hidden state is reset."}}),
       .summary = "As `rnn`, with rows for the update gate, the reset gate and the candidate.",
       .define = define_gru},
      {.name = "lstm",
       .inputs = inputs_with({"cell?", "peepholes?", "projection?", "projection_bias?", "gains?"}),
       .attributes =
           attributes_with({"sigmoid", "tanh", "tanh"},
                           {{"coupled",
                             std::string("none"),
                             "The gate that is 1 less the other.",
                             {"none", "input", "forget"}},
                            {"cell_clip", 0.0, "Unless 0, a limit on the cell."},
                            {"projection_clip", 0.0, "The same for the projection."},
                            {"hidden_encoding", std::vector<double>{},
                             "If quantized: the scale and zero point before any projection."}}),
       .summary = "As `rnn`, with rows for the input, forget, cell and output gates, and gives the "
                  "last cell too. With gains, each gate is normalized.",
       .define = define_lstm,
       .quantized = integer_lstm},
  };
}

}  // namespace whet
