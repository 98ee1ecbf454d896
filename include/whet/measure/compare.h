#pragma once

#include <span>
#include <string>

#include "whet/support/tensor.h"

namespace whet {

/// The share of a tensor's largest magnitude by which a float may be off.
inline constexpr double default_tolerance = 1e-4;

/// Among the finite elements.
double largest_magnitude(const Tensor& tensor);

struct Tolerance {
  double share = default_tolerance;
  /// Whether ordinary elements are measured against the largest of their own kind, where others
  /// stand a thousand times higher. An attention mask would otherwise hide any error.
  bool sets_outliers_apart = false;
  /// If given, what each element may be off by in any case.
  std::span<const double> slack;
};

struct Difference {
  /// The largest: in steps for integers, and for floats as a share of the largest finite magnitude
  /// that is expected. Infinite where only one side has a NaN or an infinity.
  double error = 0;
  /// As "[2, 5] is 3, expected 4 (7 of 64 values differ)". Empty if the tensors agree.
  std::string fault;
};

/// Integers must be equal, and floats within the tolerance. A float16 may be one of its own steps
/// further off, which the error leaves out.
Difference compare(const Tensor& got, const Tensor& expected, const Tolerance& tolerance = {});

}  // namespace whet
