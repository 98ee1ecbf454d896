// A window that slides over the spatial dimensions of a channels-last tensor.
#pragma once

#include <cstdint>
#include <vector>

#include "whet/graph/operators.h"

namespace whet {

/// The window along one dimension.
struct WindowAxis {
  Size input = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Size before;  ///< Padding.
  Size after;
  Size output = 1;

  int64_t span() const { return ((size - 1) * dilation) + 1; }
};

struct Window {
  std::vector<WindowAxis> axes;

  Shape sizes() const;
  /// The batch, the window's positions, then `channels`.
  Sizes result_shape(const Size& batch, const Shape& channels) const;
  /// The batch and spatial indices of the input, at the leading indices of `point` (in the result)
  /// and `tap` (in the window). They may lie in the padding.
  Indices source(const Indices& point, const Indices& tap) const;
};

/// "strides", "dilations", "padding" and "pads", then `others`.
std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> others);

/// The extents between the batch and the channels. Throws UserError unless there are 1 to 3.
Sizes spatial_shape(const Value& input);

/// A list attribute with one value for each of `count` places; one value stands for all of them,
/// and none for `least`, which is also the least allowed.
Shape each_of(const Call& call, std::string_view attribute, size_t count, int64_t least);

/// The window's attributes along each dimension of the first input; `output` is not yet set.
std::vector<WindowAxis> window_axes(const Call& call, const Shape& sizes);

/// Shares `total` padding between an axis's ends, as the call's "padding" says.
void share_padding(const Call& call, const Size& total, WindowAxis& axis);

/// The window over the call's first input. With `round_up`, a last partial step counts.
Window window_of(const Call& call, const Shape& sizes, bool round_up = false);

}  // namespace whet
