#include "onnx/doubles.h"

#include <bit>
#include <cmath>

#include "whet/support/error.h"

namespace whet::onnx {
namespace {

constexpr int64_t code_of_double = 11;

struct Doubles {
  Shape shape;
  std::vector<double> values;
};

Doubles from_bits(const Tensor& bits) {
  Doubles doubles{bits.shape()};
  std::ranges::transform(bits.words(), std::back_inserter(doubles.values),
                         [](Word word) { return std::bit_cast<double>(word); });
  return doubles;
}

/// Nothing for a double, which is then kept by its bits.
Tensor stored_as(std::optional<DType> type, const Doubles& doubles) {
  std::vector<Word> words;
  for (const double value : doubles.values) {
    words.push_back(type ? literal(*type, value)->literal : std::bit_cast<Word>(value));
  }
  return Tensor::of_words({type.value_or(DType::I64), doubles.shape}, words);
}

struct Arithmetic {
  std::string_view type;
  size_t operands = 1;
  double (*apply)(double, double);
  bool gives_bool = false;
};

constexpr auto arithmetic = std::to_array<Arithmetic>({
    {"Abs", 1, [](double x, double) { return std::abs(x); }},
    {"Ceil", 1, [](double x, double) { return std::ceil(x); }},
    {"Cos", 1, [](double x, double) { return std::cos(x); }},
    {"Exp", 1, [](double x, double) { return std::exp(x); }},
    {"Floor", 1, [](double x, double) { return std::floor(x); }},
    {"Log", 1, [](double x, double) { return std::log(x); }},
    {"Neg", 1, [](double x, double) { return -x; }},
    {"Reciprocal", 1, [](double x, double) { return 1 / x; }},
    {"Round", 1, [](double x, double) { return std::nearbyint(x); }},
    {"Sin", 1, [](double x, double) { return std::sin(x); }},
    {"Sqrt", 1, [](double x, double) { return std::sqrt(x); }},
    {"Add", 2, [](double x, double y) { return x + y; }},
    {"Div", 2, [](double x, double y) { return x / y; }},
    {"Max", 2, [](double x, double y) { return std::isnan(y) ? y : std::max(x, y); }},
    {"Min", 2, [](double x, double y) { return std::isnan(y) ? y : std::min(x, y); }},
    {"Mul", 2, [](double x, double y) { return x * y; }},
    {"Pow", 2, [](double x, double y) { return std::pow(x, y); }},
    {"Sub", 2, [](double x, double y) { return x - y; }},
    {"Equal", 2, [](double x, double y) -> double { return x == y ? 1 : 0; }, true},
    {"Greater", 2, [](double x, double y) -> double { return x > y ? 1 : 0; }, true},
    {"Less", 2, [](double x, double y) -> double { return x < y ? 1 : 0; }, true},
});

/// These do to the bits of doubles what they would do to the doubles.
constexpr std::array moves{"Concat", "Expand",  "Flatten", "Gather",    "Identity",  "Reshape",
                           "Slice",  "Squeeze", "Tile",    "Transpose", "Unsqueeze", "Where"};

/// A step of one is a whole error, so these are not left to float32.
constexpr std::array roundings{"Ceil", "Floor", "Round"};

bool has_double(const Site& site, size_t index) {
  return site.has(index) && site.scope.is_double(site.node.inputs[index]);
}

bool is_cast(const Site& site) {
  return site.node.type == "Cast" || site.node.type == "CastLike";
}

bool casts_to_double(const Site& site) {
  return site.node.type == "Cast" ? site.integer("to") == code_of_double
                                  : is_cast(site) && has_double(site, 1);
}

/// An input of any type, if it is known exactly.
std::optional<Doubles> exact_input(const Site& site, size_t index) {
  if (has_double(site, index)) {
    const std::optional<Tensor> bits = site.scope.bits_of_double(site.node.inputs[index]);
    return bits ? std::optional(from_bits(*bits)) : std::nullopt;
  }
  const std::optional<Tensor> known = site.graph().constant_of(site.input(index));
  if (!known) {
    return std::nullopt;
  }
  Doubles doubles{known->shape()};
  for (int64_t offset = 0; offset < known->size(); ++offset) {
    doubles.values.push_back(known->number(offset));
  }
  return doubles;
}

Results as_double(const Site& site, const Doubles& doubles) {
  site.scope.define_double(site.node.outputs.at(0), stored_as({}, doubles));
  return {site.graph().constant(stored_as(DType::F32, doubles))};
}

/// For an operator that has been translated in float32, which has given the result's shape.
std::optional<Doubles> computed(const Site& site, const Arithmetic& row, const Value& rough) {
  std::vector<std::vector<double>> operands;
  for (size_t index = 0; index < site.inputs.size(); ++index) {
    const std::optional<Doubles> operand = exact_input(site, index);
    if (!operand || site.inputs.size() != row.operands) {
      return std::nullopt;
    }
    const Value spread = site.apply("expand", {site.graph().constant(stored_as({}, *operand))},
                                    {{"shape", rough.sizes()}});
    const std::optional<Tensor> bits = site.graph().constant_of(spread);
    if (!bits) {
      return std::nullopt;
    }
    operands.push_back(from_bits(*bits).values);
  }
  Doubles result{rough.shape()};
  std::ranges::transform(operands.front(), operands.back(), std::back_inserter(result.values),
                         row.apply);
  return result;
}

std::optional<Doubles> moved(Site site) {
  for (size_t index = 0; index < site.inputs.size(); ++index) {
    if (has_double(site, index)) {
      const std::optional<Tensor> bits = site.scope.bits_of_double(site.node.inputs[index]);
      if (!bits) {
        return std::nullopt;
      }
      site.inputs[index] = site.graph().constant(*bits);
    }
  }
  const std::optional<Tensor> bits = site.graph().constant_of(translate(site).front());
  return bits ? std::optional(from_bits(*bits)) : std::nullopt;
}

Results cast_to_double(const Site& site) {
  if (const std::optional<Doubles> known = exact_input(site, 0)) {
    return as_double(site, *known);
  }
  const Value input = site.input(0);
  if (!has_double(site, 0) && site.graph()[input.tensor].formulas.empty()) {
    throw UserError(
        "float64 is supported only for constants and sizes, and this casts data to it\n  export "
        "the model in float32");
  }
  site.scope.define_double(site.node.outputs.at(0), std::nullopt);
  return {site.cast(input, DType::F32)};
}

/// Nothing if the node is none that is worked out here, or its inputs are not known.
std::optional<Results> exactly(const Site& site, const Value& rough) {
  const auto* row = std::ranges::find(arithmetic, site.node.type, &Arithmetic::type);
  std::optional<Doubles> result;
  if (is_cast(site)) {
    result = exact_input(site, 0);
  } else if (row != arithmetic.end()) {
    result = computed(site, *row, rough);
  } else if (std::ranges::count(moves, site.node.type) > 0) {
    result = moved(site);
  }
  if (!result) {
    return std::nullopt;
  }
  if (is_cast(site) || (row != arithmetic.end() && (row->gives_bool || !has_double(site, 0)))) {
    return Results{site.graph().constant(stored_as(rough.dtype(), *result))};
  }
  return as_double(site, *result);
}

}  // namespace

bool involves_doubles(const Site& site) {
  const auto is_double = [&](const std::string& name) { return site.scope.is_double(name); };
  return site.node.double_constant || casts_to_double(site) ||
         (site.node.captured.empty() && std::ranges::any_of(site.node.inputs, is_double));
}

Results translate_doubles(const Site& site) {
  if (site.node.double_constant) {
    return as_double(site, from_bits(site.node.double_constant()));
  }
  if (casts_to_double(site)) {
    return cast_to_double(site);
  }
  Results rough = translate(site);
  if (const std::optional<Results> exact = exactly(site, rough.front())) {
    return *exact;
  }
  const Graph::Entry& entry = site.graph()[rough.front().tensor];
  const bool rounds = is_cast(site) ? !is_float(entry.type.dtype)
                                    : std::ranges::count(roundings, site.node.type) > 0;
  if (rounds && !entry.constant && entry.formulas.empty()) {
    throw UserError(
        "it rounds a float64 that depends on a run-time size, in a way that whet cannot follow\n  "
        "give --dim one value in place of a range");
  }
  for (size_t index = 0; index < std::min(rough.size(), site.node.outputs.size()); ++index) {
    if (!is_cast(site) && rough[index].dtype() == DType::F32 &&
        has_double(site, site.node.type == "Where" ? 1 : 0)) {
      site.scope.define_double(site.node.outputs[index], std::nullopt);
    }
  }
  return rough;
}

}  // namespace whet::onnx
