// RNN, GRU and LSTM. Each direction is a layer of the table.
#include "onnx/rules.h"
#include "whet/support/text.h"

namespace whet::onnx {
namespace {

enum Input : uint8_t { Sequence, Weights, Recurrence, Biases, Lengths, Hidden, Cell, Peepholes };

struct Activation {
  std::string_view name;  ///< ONNX's, in lower case.
  std::string_view ours;
  /// The defaults of the parameters that it has.
  std::optional<double> alpha;
  std::optional<double> beta;
};

constexpr auto activations = std::to_array<Activation>({
    {"relu", "relu"},
    {"tanh", "tanh"},
    {"sigmoid", "sigmoid"},
    {"affine", "affine", 1, 0},
    {"leakyrelu", "leaky_relu", 0.01},
    {"thresholdedrelu", "thresholded_relu", 1},
    {"scaledtanh", "scaled_tanh", 1, 1},
    {"hardsigmoid", "hard_sigmoid", 0.2, 0.5},
    {"elu", "elu", 1},
    {"softsign", "softsign"},
    {"softplus", "softplus"},
});

/// For each direction, the attributes that say its activations, of which it has `count`. Those that
/// have parameters take them from two lists in turn.
std::vector<Attributes> activations_of(const Site& site, size_t directions, size_t count) {
  constexpr std::array roles{"gate_activation", "cell_activation", "output_activation"};
  const std::vector<std::string> names = site.texts("activations");
  if (!names.empty() && names.size() < directions * count) {
    throw UserError("it names {} activations, but needs {}", names.size(), directions * count);
  }
  const auto reversed = [&](std::string_view attribute) {
    std::vector<double> list =
        site.has_attribute(attribute) ? site.numbers(attribute) : std::vector<double>();
    std::ranges::reverse(list);
    return list;
  };
  std::vector<double> alphas = reversed("activation_alpha");
  std::vector<double> betas = reversed("activation_beta");
  const auto take = [](std::vector<double>& list, std::optional<double> fallback, Attribute& into) {
    const bool is_given = fallback && !list.empty();
    std::get<std::vector<double>>(into).push_back(is_given ? list.back() : fallback.value_or(0));
    list.resize(list.size() - (is_given ? 1 : 0));
  };
  std::vector<Attributes> all(
      directions, {{"alphas", std::vector<double>()}, {"betas", std::vector<double>()}});
  for (size_t entry = 0; entry < (names.empty() ? 0 : directions * count); ++entry) {
    const auto* found = std::ranges::find(activations, lower_case(names[entry]), &Activation::name);
    if (found == activations.end()) {
      throw UserError("there is no activation '{}'", names[entry]);
    }
    Attributes& own = all[entry / count];
    own[roles.at(entry % count)] = std::string(found->ours);
    take(alphas, found->alpha, own["alphas"]);
    take(betas, found->beta, own["betas"]);
  }
  return all;
}

/// One direction of a node.
class Direction {
 public:
  Direction(const Site& site, int64_t number, int64_t count, bool is_batch_first)
      : site_(site), number_(number), count_(count), is_batch_first_(is_batch_first) {}

  /// Steps or directions first, as the node has them without a layout.
  Value steps_first(const Value& value) const {
    if (value.rank() != 3) {
      throw UserError("an input is {}, but must have 3 dimensions", to_string(value.type));
    }
    return is_batch_first_ ? Graph::transpose(value, Integers{1, 0, 2}) : value;
  }

  /// This direction's share of an input.
  std::optional<Value> own(Input place) const {
    if (!site_.has(place)) {
      return std::nullopt;
    }
    const Value all =
        place == Hidden || place == Cell ? steps_first(site_.input(place)) : site_.input(place);
    if (all.rank() < 2 || all.size(0) != count_) {
      throw UserError("its input {} is {}, but must start with {} directions", int{place},
                      to_string(all.sizes()), count_);
    }
    const Sizes shape = all.sizes();
    return site_.reshape(parts_of(all, count_)[number_], {shape.begin() + 1, shape.end()});
  }

  Results parts_of(const Value& value, int64_t count) const {
    return site_.apply_all("split", {value},
                           {{"axis", int64_t{0}}, {"sizes", Sizes(count, value.size(0) / count)}});
  }

  /// The input's bias, and the hidden state's.
  Inputs biases() const {
    const std::optional<Value> both = own(Biases);
    const Results parts = both ? parts_of(*both, 2) : Results();
    return both ? Inputs{parts[0], parts[1]} : Inputs(2);
  }

  std::optional<Value> summed_bias() const {
    const Inputs both = biases();
    return both[0] ? std::optional(site_.apply("add", both)) : std::nullopt;
  }

  /// The first inputs of every layer.
  Inputs operands(const std::optional<Value>& bias) const {
    return {steps_first(site_.input(Sequence)), own(Weights), own(Recurrence), bias, own(Hidden),
            site_.optional_input(Lengths)};
  }

  /// Some of the gates, in another order.
  std::optional<Value> rearranged(const std::optional<Value>& gates, int64_t count,
                                  const std::vector<size_t>& order) const {
    if (!gates) {
      return gates;
    }
    const Results parts = parts_of(*gates, count);
    Inputs chosen;
    std::ranges::transform(order, std::back_inserter(chosen),
                           [&](size_t gate) { return parts[gate]; });
    return site_.apply("concat", chosen, {{"axis", int64_t{0}}});
  }

 private:
  const Site& site_;
  int64_t number_;
  int64_t count_;
  bool is_batch_first_;
};

Results rnn_of(const Site& site, const Direction& direction, Attributes attributes) {
  return site.apply_all("rnn", direction.operands(direction.summed_bias()), std::move(attributes));
}

Results gru_of(const Site& site, const Direction& direction, Attributes attributes) {
  const Inputs biases = direction.biases();
  Inputs operands = direction.operands(biases[0]);
  operands.push_back(biases[1]);
  attributes["resets_after_product"] = site.flag("linear_before_reset");
  return site.apply_all("gru", operands, std::move(attributes));
}

/// ONNX has the gates as input, output, forget and cell. The cell gate has no peephole, and is
/// given one that goes unread.
Results lstm_of(const Site& site, const Direction& direction, Attributes attributes) {
  Inputs operands = direction.operands(direction.summed_bias());
  for (const Input place : {Weights, Recurrence, Biases}) {
    operands[place] = direction.rearranged(operands[place], 4, {0, 2, 3, 1});
  }
  operands.insert(
      operands.end(),
      {direction.own(Cell), direction.rearranged(direction.own(Peepholes), 3, {0, 2, 2, 1})});
  attributes["coupled"] = std::string(site.flag("input_forget") ? "forget" : "none");
  return site.apply_all("lstm", operands, std::move(attributes));
}

/// ONNX Runtime gives zeros as the last states of a sequence that has no steps.
Value unless_empty(const Site& site, const Value& state) {
  if (!site.has(Lengths)) {
    return state;
  }
  const Value lengths = site.reshape(site.input(Lengths), {state.size(0), 1});
  return site.apply("where", {site.cast(lengths, DType::Bool), state,
                              site.cast(site.scalar(DType::F32, 0), state.dtype())});
}

Translation recurrent(Results (*layer)(const Site&, const Direction&, Attributes),
                      size_t activation_count) {
  return [=](const Site& site) {
    const std::string way = site.text("direction", "forward");
    if (way != "forward" && way != "reverse" && way != "bidirectional") {
      throw UserError("there is no direction '{}'", way);
    }
    site.ignore("hidden_size", "the weights say it");
    const int64_t count = way == "bidirectional" ? 2 : 1;
    const bool is_batch_first = site.flag("layout");
    std::vector<Inputs> parts;
    for (int64_t number = 0;
         Attributes & attributes : activations_of(site, count, activation_count)) {
      attributes.insert(
          {{"clip", site.number("clip", 0)}, {"backward", way == "reverse" || number == 1}});
      const Results own = layer(site, Direction(site, number++, count, is_batch_first), attributes);
      parts.resize(own.size());
      // Each gets a dimension for the directions, after that of the batch, as a next layer wants
      // it.
      for (size_t i = 0; i < own.size(); ++i) {
        Sizes shape = own[i].sizes();
        shape.insert(shape.end() - 1, 1);
        parts[i].emplace_back(site.reshape(i == 0 ? own[i] : unless_empty(site, own[i]), shape));
      }
    }
    Results results;
    for (const Inputs& directions : parts) {
      const Integers for_steps = is_batch_first ? Integers{1, 0, 2, 3} : Integers{0, 2, 1, 3};
      const Integers for_state = is_batch_first ? Integers{0, 1, 2} : Integers{1, 0, 2};
      results.push_back(Graph::transpose(site.apply("concat", directions, {{"axis", int64_t{-2}}}),
                                         results.empty() ? for_steps : for_state));
    }
    return results;
  };
}

}  // namespace

std::vector<Rule> recurrent_rules() {
  return {
      {"GRU", 6, recurrent(gru_of, 2)},
      {"LSTM", 8, recurrent(lstm_of, 3)},
      {"RNN", 6, recurrent(rnn_of, 1)},
  };
}

}  // namespace whet::onnx
