// Pow, whose base and exponent may differ in type. The result has the base's.
#include <algorithm>

#include "onnx/rules.h"

namespace whet::onnx {
namespace {

/// From here on, only 0, 1 and -1 have a power that fits an integer, and floats hold those.
constexpr double exponent_limit = 64;

/// An integer to a float power, as precisely as float32 gives it.
Value estimated_power(const Site& site, const Value& base, const Value& exponent) {
  // A float power may fall just short of a whole number, which must not truncate to the one below.
  constexpr double nudge = 1 + 0x1p-22;
  const Value power = site.apply("pow", {site.cast(base, DType::F32), exponent});
  return site.cast(site.apply("mul", {power, site.scalar(DType::F32, nudge)}), base.dtype());
}

/// The exact power for an exponent that is an odd number of `halves`: the integer root of the base
/// to that number, by one step of Newton's method from `estimate`. All are int64.
Value corrected_root(const Site& site, const Value& base, const Value& halves,
                     const Value& estimate) {
  constexpr double root_limit = 3e9;  // Its square still fits.
  const auto number = [&](double value) { return site.scalar(DType::I64, value); };
  const Value square = site.apply("pow", {base, halves});
  const Value sum = site.apply("add", {estimate, site.apply("div", {square, estimate})});
  const Value root = site.apply("div", {sum, number(2)});
  const Value too_large = site.apply("greater", {site.apply("mul", {root, root}), square});
  const Value exact = site.apply("sub", {root, site.cast(too_large, DType::I64)});
  const Value applies = site.apply("and", {site.apply("greater", {estimate, number(0)}),
                                           site.apply("less", {estimate, number(root_limit)})});
  return site.apply("where", {applies, exact, estimate});
}

/// float32 holds integers only up to 2^24, so positive multiples of a half are done in integers.
Value integer_to_float_power(const Site& site, const Value& base, const Value& exponent) {
  const auto number = [&](double value) { return site.scalar(DType::F32, value); };
  const Value in_range =
      site.apply("and", {site.apply("greater", {exponent, number(0)}),
                         site.apply("less", {exponent, number(exponent_limit)})});
  const Value fraction = site.apply("sub", {exponent, site.apply("floor", {exponent})});

  Value result = estimated_power(site, base, exponent);
  // Replaces the result where the exponent has that fraction. Constants decide this ahead.
  const auto where_fraction_is = [&](double wanted, const std::function<Value()>& exact) {
    const Value matches =
        site.apply("and", {in_range, site.apply("equal", {fraction, number(wanted)})});
    const std::optional<Tensor> known = site.graph().constant_of(matches);
    const int64_t count = known ? std::ranges::count(known->words(), 1) : -1;
    if (count == matches.type.elements()) {
      result = exact();
    } else if (count != 0) {
      result = site.apply("where", {matches, exact(), result});
    }
  };
  where_fraction_is(0,
                    [&] { return site.apply("pow", {base, site.cast(exponent, base.dtype())}); });
  where_fraction_is(0.5, [&] {
    const auto wide = [&](const Value& value) { return site.cast(value, DType::I64); };
    const Value halves = wide(site.apply("add", {exponent, exponent}));
    const Value estimate = estimated_power(site, wide(base), exponent);
    const Value root = corrected_root(site, wide(base), halves, estimate);
    const Value largest = site.scalar(DType::I64, highest_number(base.dtype()));
    return site.cast(site.apply("min", {root, largest}), base.dtype());
  });
  return result;
}

Results translate_pow(const Site& site) {
  const Value base = site.input(0);
  const Value exponent = site.input(1);
  if (is_float(base.dtype())) {
    return {site.cast(site.apply("pow", {base, site.cast(exponent, DType::F32)}), base.dtype())};
  }
  if (is_float(exponent.dtype())) {
    return {integer_to_float_power(site, base, site.cast(exponent, DType::F32))};
  }
  return {site.apply("pow", {base, site.cast(exponent, base.dtype())})};
}

}  // namespace

std::vector<Rule> power_rules() {
  return {{"Pow", 2, translate_pow}};
}

}  // namespace whet::onnx
