// Functions of one element: mathematics and activations.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/integer_curves.h"
#include "operators/integer_kernels.h"
#include "operators/quantization.h"

namespace whet {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <Op op>
Expr primitive(const Expr& x) {
  return make(op, {x});
}

/// A rounding, which leaves integers alone.
template <Op op>
Expr whole(const Expr& x) {
  return x->type == DType::F32 ? make(op, {x}) : x;
}

constexpr auto abs = primitive<Op::Abs>;
constexpr auto exp = primitive<Op::Exp>;
constexpr auto log = primitive<Op::Log>;
constexpr auto tanh = primitive<Op::Tanh>;

Expr signed_like(const Expr& x, const Expr& magnitude) {
  return select(less(x, 0), -magnitude, magnitude);
}

Expr sign(const Expr& x) {
  return select(less(0, x), 1, select(less(x, 0), -literal(x->type, 1), x));
}

Expr complement(const Expr& x) {
  return x->type == DType::Bool ? logical_not(x) : -x - 1;
}

/// exp(x) - 1, without the cancellation near 0.
Expr exp_minus_one(const Expr& x) {
  return tanh(x * 0.5) * (exp(x) + 1);
}

/// log(1 + x). The second term restores what rounding the sum took from a small x.
Expr log_one_plus(const Expr& x) {
  const Expr sum = x + 1;
  return log(sum) + select(less(abs(x), 0.5), (x - (sum - 1)) / sum, 0);
}

Expr cosh(const Expr& x) {
  const Expr root = exp(abs(x) * 0.5);  // Finite whenever the result is.
  return (root * 0.5 * root) + (0.5 / (root * root));
}

/// Beyond this, 1 is lost beside a square, and the inverse hyperbolic functions are log(2x).
constexpr double large = 0x1p12;

Expr asinh(const Expr& x) {
  const Expr size = abs(x);
  const Expr moderate = log_one_plus(size + (x * x / (1 + square_root((x * x) + 1))));
  return signed_like(x, select(less(size, large), moderate, log(size) + std::numbers::ln2));
}

Expr acosh(const Expr& x) {
  const Expr moderate = log_one_plus((x - 1) + (square_root(x - 1) * square_root(x + 1)));
  return select(less(x, large), moderate, log(x) + std::numbers::ln2);
}

Expr atanh(const Expr& x) {
  return (log_one_plus(x) - log_one_plus(-x)) * 0.5;
}

/// The angle is reflected to below 45 degrees and halved; eight terms of the series then suffice.
Expr atan(const Expr& x) {
  const Expr steep = less(1, abs(x));
  const Expr slope = select(steep, 1 / abs(x), abs(x));
  const Expr half = slope / (1 + square_root(1 + (slope * slope)));
  Expr series = literal(DType::F32, 0);
  for (int power = 15; power > 0; power -= 2) {
    series = (1.0 / power) - (series * (half * half));
  }
  const Expr angle = 2 * half * series;
  return signed_like(x, select(steep, (std::numbers::pi / 2) - angle, angle));
}

Expr sigmoid(const Expr& x) {
  return 1 / (1 + exp(-x));
}

Expr softplus(const Expr& x) {
  return max(x, 0) + log_one_plus(exp(-abs(x)));
}

/// A function with no attributes.
struct Function {
  const char* name;
  Domain domain;
  const char* summary;
  Expr (*formula)(const Expr&);
  QuantizedRule quantized = through_table;
};

std::vector<Function> mathematics() {
  using enum Domain;
  return {
      {"neg", Numbers, "-x.", primitive<Op::Neg>},
      {"abs", Numbers, "The absolute value.", abs, integer_abs},
      {"sign", Numbers, "-1, 0 or 1.", sign},
      {"floor", Numbers, "Rounds down.", whole<Op::Floor>},
      {"ceil", Numbers, "Rounds up.", whole<Op::Ceil>},
      {"round", Numbers, "Rounds to the nearest integer, with ties to even.", whole<Op::Round>},
      {"square", Numbers, "x * x.", [](const Expr& x) { return x * x; }},
      {"reciprocal", Floats, "1 / x.", [](const Expr& x) { return 1 / x; }},
      {"sqrt", Floats, "The square root.", square_root},
      {"rsqrt", Floats, "1 / sqrt(x).", [](const Expr& x) { return 1 / square_root(x); }},
      {"exp", Floats, "The exponential.", exp},
      {"log", Floats, "The natural logarithm.", log},
      {"expm1", Floats, "exp(x) - 1, accurate near 0.", exp_minus_one},
      {"log1p", Floats, "log(1 + x), accurate near 0.", log_one_plus},
      {"erf", Floats, "The error function.", primitive<Op::Erf>},
      {"sin", Floats, "The sine.", primitive<Op::Sin>},
      {"cos", Floats, "The cosine.", primitive<Op::Cos>},
      {"tan", Floats, "The tangent.",
       [](const Expr& x) { return make(Op::Sin, {x}) / make(Op::Cos, {x}); }},
      {"asin", Floats, "The inverse sine.",
       [](const Expr& x) { return atan(x / square_root((1 - x) * (1 + x))); }},
      {"acos", Floats, "The inverse cosine.",
       [](const Expr& x) { return 2 * atan(square_root((1 - x) / (1 + x))); }},
      {"atan", Floats, "The inverse tangent.", atan},
      {"sinh", Floats, "The hyperbolic sine.", [](const Expr& x) { return tanh(x) * cosh(x); }},
      {"cosh", Floats, "The hyperbolic cosine.", cosh},
      {"tanh", Floats, "The hyperbolic tangent.", tanh, integer_tanh},
      {"asinh", Floats, "The inverse hyperbolic sine.", asinh},
      {"acosh", Floats, "The inverse hyperbolic cosine.", acosh},
      {"atanh", Floats, "The inverse hyperbolic tangent.", atanh},
      {"is_nan", Floats, "Whether x is NaN.", is_nan, through_floats},
      {"is_inf", Floats, "Whether x is infinite.",
       [](const Expr& x) { return equal(abs(x), infinity); }, through_floats},
      {"not", Bits, "Logical, or bitwise for integers.", complement},
  };
}

std::vector<Function> activations() {
  using enum Domain;
  return {
      {"relu", Numbers, "max(x, 0).", [](const Expr& x) { return max(x, 0); }, integer_clamp},
      {"relu6", Numbers, "x clamped between 0 and 6.", [](const Expr& x) { return clamp(x, 0, 6); },
       integer_clamp},
      {"sigmoid", Floats, "1 / (1 + exp(-x)).", sigmoid, integer_sigmoid},
      {"softplus", Floats, "log(1 + exp(x)).", softplus},
      {"softsign", Floats, "x / (1 + abs(x)).", [](const Expr& x) { return x / (1 + abs(x)); }},
      {"mish", Floats, "x * tanh(softplus(x)).",
       [](const Expr& x) { return x * tanh(softplus(x)); }},
      {"hard_swish", Floats, "x * relu6(x + 3) / 6.",
       [](const Expr& x) { return x * clamp((x * (1.0 / 6)) + 0.5, 0, 1); }, integer_hard_swish},
  };
}

using Formula = std::function<Expr(Graph&, const Call&, const Expr&)>;

Definition pointwise(Domain domain, const Formula& formula) {
  return [domain, formula](Graph& graph, const Call& call) {
    const std::vector<Value> operands = operands_of(call);
    require_domain(domain, operands);
    return std::vector{map_elements(
        graph, operands, [&](std::span<const Expr> x) { return formula(graph, call, x[0]); })};
  };
}

Operator row_of(const Function& function) {
  const auto formula = [plain = function.formula](Graph&, const Call&, const Expr& x) {
    return plain(x);
  };
  return {.name = function.name,
          .inputs = {"input"},
          .summary = function.summary,
          .define = pointwise(function.domain, formula),
          .quantized = function.quantized};
}

Expr elu(Graph& graph, const Call& call, const Expr& x) {
  return select(less(x, 0), parameter(graph, call, "alpha") * exp_minus_one(x), x);
}

Expr selu(Graph& graph, const Call& call, const Expr& x) {
  return parameter(graph, call, "gamma") * elu(graph, call, x);
}

Expr celu(Graph& graph, const Call& call, const Expr& x) {
  const Expr alpha = parameter(graph, call, "alpha");
  return select(less(x, 0), alpha * exp_minus_one(x / alpha), x);
}

Expr leaky_relu(Graph& graph, const Call& call, const Expr& x) {
  return select(less(x, 0), x * parameter(graph, call, "alpha"), x);
}

Expr thresholded_relu(Graph& graph, const Call& call, const Expr& x) {
  return select(less(parameter(graph, call, "alpha"), x), x, 0);
}

Expr hard_sigmoid(Graph& graph, const Call& call, const Expr& x) {
  const Expr scaled = x * parameter(graph, call, "alpha");
  return clamp(scaled + parameter(graph, call, "beta"), 0, 1);
}

Expr swish(Graph& graph, const Call& call, const Expr& x) {
  return x * sigmoid(x * parameter(graph, call, "alpha"));
}

Expr shrink(Graph& graph, const Call& call, const Expr& x) {
  const Expr shrunk = x - signed_like(x, parameter(graph, call, "bias"));
  return select(less(parameter(graph, call, "threshold"), abs(x)), shrunk, 0);
}

Expr gelu(Graph& /*graph*/, const Call& call, const Expr& x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Expr step = call.flag("approximate")
                        ? tanh(x * (1 + (x * x * 0.044715)) * (sqrt2 * inv_sqrtpi))
                        : make(Op::Erf, {x * (sqrt2 / 2)});
  return x * 0.5 * (step + 1);
}

/// A bound that the type cannot exceed costs nothing.
Expr clip(Graph& graph, const Call& call, const Expr& x) {
  const bool real = x->type == DType::F32;
  const double least = real ? -infinity : lowest_number(x->type);
  const double most = real ? infinity : highest_number(x->type);
  Expr result = x;
  if (call.real("min") > least) {
    result = max(result, graph.scalar(x->type, std::min(call.real("min"), most)));
  }
  if (call.real("max") < most) {
    result = min(result, graph.scalar(x->type, std::max(call.real("max"), least)));
  }
  return result;
}

Operator parametric(const char* name, const char* summary, std::vector<AttributeSpec> attributes,
                    const Formula& formula, const QuantizedRule& quantized = through_table,
                    Domain domain = Domain::Floats) {
  return {.name = name,
          .inputs = {"input"},
          .attributes = std::move(attributes),
          .summary = summary,
          .define = pointwise(domain, formula),
          .quantized = quantized};
}

std::vector<Value> define_cast(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const DType type = parse_dtype(call.text("to")).value_or(input.dtype());
  if (type == input.dtype()) {
    return {input};
  }
  return {graph.compute(input.sizes(), [&](const Indices& at) { return cast(type, input(at)); })};
}

}  // namespace

std::vector<Operator> unary_operators() {
  std::vector<Operator> rows = {
      parametric("leaky_relu", "x, or alpha * x below 0.", {{"alpha", 0.01, "The slope below 0."}},
                 leaky_relu, integer_leaky_relu),
      parametric("thresholded_relu", "x above alpha, or else 0.",
                 {{"alpha", 1.0, "The threshold."}}, thresholded_relu),
      parametric("elu", "x, or alpha * (exp(x) - 1) below 0.",
                 {{"alpha", 1.0, "The factor below 0."}}, elu),
      parametric("selu", "gamma * elu(x).",
                 {{"alpha", 1.6732632423543772, "The factor below 0."},
                  {"gamma", 1.0507009873554805, "The factor of the whole."}},
                 selu),
      parametric("celu", "x, or alpha * (exp(x / alpha) - 1) below 0.",
                 {{"alpha", 1.0, "The scale below 0."}}, celu),
      parametric("hard_sigmoid", "alpha * x + beta, clamped between 0 and 1.",
                 {{"alpha", 0.2, "The slope."}, {"beta", 0.5, "The value at 0."}}, hard_sigmoid),
      parametric("swish", "x * sigmoid(alpha * x).", {{"alpha", 1.0, "The steepness."}}, swish),
      parametric("shrink", "0 near 0; elsewhere x, moved toward 0.",
                 {{"threshold", 0.5, "The largest magnitude that becomes 0."},
                  {"bias", 0.0, "How far other values move."}},
                 shrink),
      parametric("gelu", "x times the normal distribution's integral up to x.",
                 {{"approximate", false, "Use the formula with tanh."}}, gelu),
      parametric("clip", "x clamped between two bounds.",
                 {{"min", -infinity, "The lower bound."}, {"max", infinity, "The upper bound."}},
                 clip, integer_clamp, Domain::Numbers),
      {.name = "cast",
       .inputs = {"input"},
       .attributes = {{.name = "to",
                       .fallback = std::string("float32"),
                       .meaning = "The result's element type.",
                       .choices = {"bool", "int8", "uint8", "int16", "uint16", "int32", "uint32",
                                   "int64", "uint64", "float16", "float32"},
                       .required = true}},
       .summary = "Converts elements. Integers wrap; floats truncate and saturate.",
       .define = define_cast,
       .halves = Halves::Kept},
  };
  std::ranges::transform(mathematics(), std::back_inserter(rows), row_of);
  std::ranges::transform(activations(), std::back_inserter(rows), row_of);
  return rows;
}

}  // namespace whet
