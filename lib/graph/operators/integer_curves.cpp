#include "operators/integer_curves.h"

#include <cmath>

#include "operators/quantization.h"
#include "operators/rows.h"

namespace whet {
namespace {

constexpr int segments = 512;
constexpr int segment_bits = 7;
constexpr double highest = (1 << 15) - 1;
constexpr double lowest = -(1 << 15);
/// What the results of sigmoid, tanh and softmax are stored as.
constexpr Encoding fraction{DType::I16, 0x1p-15F, 0};

Expr entry_of(const Value& table, const Expr& place) {
  return cast(DType::I32, table.gathered({Index(0)}, {place}));
}

/// The ends of all segments, each moved by half of what interpolation would miss at the segment's
/// middle. `curve` takes numbers to the function's values. TFLite computes some such tables in
/// float and some in double.
template <typename Real>
Value table_of(Graph& graph, const Encoding& input, const Encoding& output,
               const std::function<std::vector<Real>(std::vector<Real>)>& curve) {
  const auto real = [](const Encoding& encoding, double stored) {
    return encoding.scale * static_cast<Real>(stored - static_cast<double>(encoding.zero_point));
  };
  const Real step = (real(input, highest) - real(input, lowest)) / segments;
  std::vector<Real> points;
  for (int segment = 0; segment <= segments; ++segment) {
    // A compiler may fuse a product with the sum that it goes into, unless it has to store it.
    const volatile Real distance = static_cast<Real>(segment) * step;
    const Real start = real(input, lowest) + distance;
    points.insert(points.end(), {start, start + (step / 2)});
  }
  points.back() = real(input, highest);
  std::vector<Real> values = curve(points);
  const Real per_unit = Real{0x1p16} / (real(output, highest) - real(output, lowest));
  for (Real& value : values) {
    value = (std::isinf(value) ? real(output, value < 0 ? lowest : highest) : value) * per_unit;
  }
  const auto stored = [](Real value) { return literal(DType::I16, value)->literal; };
  std::vector<Word> ends;
  for (size_t start = 0; ends.size() < segments; start += 2) {
    const Real sample = std::round(values[start]);
    const Real miss = std::round((values[start + 2] + sample) / 2) - std::round(values[start + 1]);
    ends.push_back(stored(sample - std::round(miss / 2)));
  }
  ends.push_back(stored(std::round(values.back())));
  return graph.constant(Tensor::of_words({DType::I16, {segments + 1}}, ends));
}

/// Of a function whose values are from -1 to 1.
Value table_in_double(Graph& graph, const Encoding& input, double (*function)(double)) {
  const Encoding within_one{DType::I16, static_cast<float>(2.0 / 0xffff), 0};
  return table_of<double>(graph, input, within_one, [&](std::vector<double> points) {
    std::ranges::transform(points, points.begin(), function);
    return points;
  });
}

/// Of an i32 that fits in 16 bits.
Expr interpolated(const Value& table, const Expr& x) {
  const Expr segment = (x >> segment_bits) + (segments / 2.0);
  const Expr base = entry_of(table, segment);
  const Expr slope = cast(DType::I32, cast(DType::I16, entry_of(table, segment + 1) - base));
  const Expr rise =
      ((slope * (x & ((1 << segment_bits) - 1))) + (1 << (segment_bits - 1))) >> segment_bits;
  return cast(DType::I16, base + rise);
}

constexpr int sigmoid_entries = 256;

/// The sigmoid of each 24th, in 65536ths, raised by half of what interpolation would miss.
Value sigmoid_table(Graph& graph) {
  const auto sigmoid = [](double place) { return 0x1p16 / (1 + std::exp(-place / 24)); };
  std::vector<Word> entries;
  for (int place = 0; place + 1 < sigmoid_entries; ++place) {
    const double miss = sigmoid(place + 0.5) - ((sigmoid(place) + sigmoid(place + 1)) / 2);
    entries.push_back(std::lround(sigmoid(place) + (miss / 2)));
  }
  entries.push_back(max_of(DType::U16));
  return graph.constant(Tensor::of_words({DType::U16, {sigmoid_entries}}, entries));
}

/// An input's stored value in steps of 1 / (3 * 4096).
Expr in_table_steps(Graph& graph, const Expr& stored, float scale) {
  constexpr int most_bits = 30;
  double factor = scale * 3.0 * 4096;
  int bits = 0;
  for (; factor <= highest / 2 && bits <= most_bits; ++bits) {
    factor *= 2;
  }
  const Expr product = cast(DType::I32, stored) * graph.scalar(DType::I32, factor);
  return (product + graph.scalar(DType::I32, std::floor(std::ldexp(0.5, bits)))) >>
         graph.scalar(DType::I32, bits);
}

/// Both come from one table, since tanh(x) = 2 sigmoid(2x) - 1.
std::vector<Value> by_sigmoid_table(Graph& graph, const Call& call, const Definition& define,
                                    bool is_tanh) {
  const Value& input = call.input(0);
  if (!is_curve_in_16_bits(call)) {
    return through_table(graph, call, define);
  }
  if (result_encoding(call) != fraction || encoding_of(input).zero_point != 0) {
    return through_floats(graph, call, define);
  }
  const Value table = sigmoid_table(graph);
  const int bits = is_tanh ? 8 : 9;
  const auto curve = [&](const Expr& stored) {
    const Expr x = in_table_steps(graph, stored, encoding_of(input).scale);
    const Expr size = make(Op::Abs, {x});
    const Expr place = size >> bits;
    const Expr base = entry_of(table, place);
    const Expr between =
        (base << bits) + ((size & ((1 << bits) - 1)) * (entry_of(table, place + 1) - base));
    const double top = std::ldexp(is_tanh ? 0xffff : 0xfffe, bits);
    const Expr upper = select(less(place, sigmoid_entries - 1), between, top);
    const int dropped = is_tanh ? bits : bits + 1;
    const Expr mirrored = select(less(x, 0), std::ldexp(0x1p16, bits) - upper - 1, upper);
    const double offset = std::ldexp(0.5, dropped) - (is_tanh ? std::ldexp(0x1p15, bits) : 0);
    return cast(DType::I16, (mirrored + offset) >> dropped);
  };
  return {with_encoding(transformed(graph, input, curve), fraction)};
}

}  // namespace

bool is_curve_in_16_bits(const Call& call) {
  const Value& input = call.input(0);
  return rounding_of(call) == Rounding::TfLite && call.inputs.size() == 1 &&
         input.dtype() == DType::I16 && input.quantization && !input.quantization->per_axis() &&
         has_quantized_result(call) && result_encoding(call).dtype == DType::I16;
}

Value interpolated_curve(Graph& graph, const Call& call, const Definition& define) {
  const auto curve = [&](std::vector<float> points) {
    // Where a logarithm or a root has no value, it has that at 0.
    points.push_back(0);
    const Value given = graph.constant(Tensor::of_floats({std::ssize(points)}, points));
    const std::vector<Word> values =
        graph.constant_of(define(graph, {{given}, call.attributes}).front()).value().words();
    std::ranges::transform(values, points.begin(), [&](Word word) {
      return float_of(std::isnan(float_of(word)) ? values.back() : word);
    });
    points.pop_back();
    return points;
  };
  const Encoding result = result_encoding(call);
  const Value table = table_of<float>(graph, encoding_of(call.input(0)), result, curve);
  const auto element = [&](const Expr& stored) {
    return interpolated(table, cast(DType::I32, stored));
  };
  return with_encoding(transformed(graph, call.input(0), element), result);
}

std::vector<Value> integer_sigmoid(Graph& graph, const Call& call, const Definition& define) {
  return by_sigmoid_table(graph, call, define, /*is_tanh=*/false);
}

std::vector<Value> integer_tanh(Graph& graph, const Call& call, const Definition& define) {
  return by_sigmoid_table(graph, call, define, /*is_tanh=*/true);
}

std::optional<Value> softmax_in_16_bits(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Rows rows(graph, input, {call.integer("axis")});
  // The powers are in 32768ths, and their sum is an i32.
  if (!is_curve_in_16_bits(call) || result_encoding(call) != fraction ||
      rows.length().most() > max_of(DType::U16)) {
    return std::nullopt;
  }
  // The tables are of e^x from -10 to 0, and of 1 / (1 + x) from 0 to 1.
  constexpr double exponent_step = 10.0 / 0xffff;
  const Value exponentials =
      table_in_double(graph, {DType::I16, static_cast<float>(exponent_step), max_of(DType::I16)},
                      [](double x) { return std::exp(x); });
  const Value reciprocals =
      table_in_double(graph, {DType::I16, static_cast<float>(1.0 / 0xffff), min_of(DType::I16)},
                      [](double x) { return 1 / (1 + x); });
  const double factor =
      encoding_of(input).scale * static_cast<float>(call.real("beta")) / exponent_step;
  const Value largest = rows.reduce(Reducer::Max);
  const Value powers = graph.compute(input.sizes(), [&](const Indices& at) {
    const Expr below = cast(DType::I32, input(at)) - cast(DType::I32, largest.broadcast(at));
    return interpolated(exponentials,
                        clamp(rescale(graph, below, factor) + highest, lowest, highest));
  });
  const Value sums = rows.reduce(
      Reducer::Sum, [&](const Expr&, const Indices& at) { return cast(DType::I32, powers(at)); });
  const Value shares = transformed(graph, sums, [&](const Expr& sum) {
    // The sum's leading bits, as a number from 1 to 2 in 65536ths.
    const Expr leading = (((sum << (make(Op::LeadingZeros, {sum}) - 1)) >> 13) + 1) >> 1;
    return interpolated(reciprocals, clamp(leading - 0x1p16 + lowest, lowest, highest));
  });
  const auto element = [&](const Indices& at) {
    const Expr product = cast(DType::I32, powers(at)) * cast(DType::I32, shares.broadcast(at));
    const Expr bits = 30 - make(Op::LeadingZeros, {sums.broadcast(at)});
    return cast(DType::I16, clamp(((product >> bits) + 1) >> 1, 0, highest));
  };
  return with_encoding(graph.compute(input.sizes(), element), fraction);
}

}  // namespace whet
