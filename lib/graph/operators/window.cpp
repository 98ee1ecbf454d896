#include "operators/window.h"

#include <algorithm>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet {

Shape Window::sizes() const {
  Shape sizes;
  std::ranges::transform(axes, std::back_inserter(sizes), &WindowAxis::size);
  return sizes;
}

Shape Window::result_shape(int64_t batch, const Shape& channels) const {
  Shape shape{batch};
  std::ranges::transform(axes, std::back_inserter(shape), &WindowAxis::output);
  shape.insert(shape.end(), channels.begin(), channels.end());
  return shape;
}

Indices Window::source(const Indices& point, const Indices& tap) const {
  Indices indices{point[0]};
  for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
    const WindowAxis& axis = axes[dimension];
    indices.push_back((point[dimension + 1] * axis.stride) + (tap[dimension] * axis.dilation) -
                      axis.before);
  }
  return indices;
}

std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> others) {
  others.insert(
      others.begin(),
      {{.name = "strides", .fallback = Shape{1}, .meaning = "The step along each dimension."},
       {.name = "dilations", .fallback = Shape{1}, .meaning = "The distance between taps."},
       {.name = "padding",
        .fallback = std::string("valid"),
        .meaning = "`same` pads so that only strides change the size; an odd element goes last, "
                   "or with `same_lower` first.",
        .choices = {"valid", "same", "same_lower"}},
       {.name = "pads",
        .fallback = Shape{0},
        .meaning = "Explicit padding: before each dimension, then after each."}});
  return others;
}

Shape spatial_shape(const Value& input) {
  if (input.rank() < 3 || input.rank() > 5) {
    throw UserError("the input is {}, but needs a batch, 1 to 3 spatial dimensions and channels",
                    to_string(input.type));
  }
  return {input.shape().begin() + 1, input.shape().end() - 1};
}

Shape each_of(const Call& call, std::string_view attribute, size_t count, int64_t least) {
  Shape values = call.integers(attribute);
  if (values.size() <= 1) {
    values.resize(count, values.empty() ? least : Shape::value_type{values[0]});
  }
  if (values.size() != count) {
    throw UserError("'{}' has {} values, but needs 1 or {}", attribute, values.size(), count);
  }
  for (const int64_t value : values) {
    if (value < least || value > max_elements) {
      throw UserError("'{}' holds {}, outside {} to {}", attribute, value, least, max_elements);
    }
  }
  return values;
}

std::vector<WindowAxis> window_axes(const Call& call, const Shape& sizes) {
  const Shape inputs = spatial_shape(call.input(0));
  const size_t count = inputs.size();
  const Shape strides = each_of(call, "strides", count, 1);
  const Shape dilations = each_of(call, "dilations", count, 1);
  const Shape pads = each_of(call, "pads", 2 * count, 0);
  if (call.text("padding") != "valid" && std::ranges::max(pads) > 0) {
    throw UserError("both 'pads' and the padding '{}' are given\n  keep one", call.text("padding"));
  }
  std::vector<WindowAxis> axes;
  for (size_t dimension = 0; dimension < count; ++dimension) {
    const WindowAxis axis{.input = inputs[dimension],
                          .size = sizes[dimension],
                          .stride = strides[dimension],
                          .dilation = dilations[dimension],
                          .before = pads[dimension],
                          .after = pads[count + dimension]};
    if (axis.size < 1 || axis.span() + axis.before + axis.input + axis.after > max_elements) {
      throw UserError("the window {} is empty, or too large with its dilation and padding",
                      to_string(sizes));
    }
    axes.push_back(axis);
  }
  return axes;
}

void share_padding(const Call& call, int64_t total, WindowAxis& axis) {
  axis.before = call.text("padding") == "same" ? floor_div(total, 2) : ceil_div(total, 2);
  axis.after = total - axis.before;
}

Window window_of(const Call& call, const Shape& sizes, bool round_up) {
  Window window{window_axes(call, sizes)};
  for (WindowAxis& axis : window.axes) {
    if (call.text("padding") != "valid") {
      axis.output = ceil_div(axis.input, axis.stride);
      const int64_t reach = ((axis.output - 1) * axis.stride) + axis.span();
      share_padding(call, std::max<int64_t>(reach - axis.input, 0), axis);
      continue;
    }
    const int64_t room = axis.before + axis.input + axis.after - axis.span();
    axis.output = (round_up ? ceil_div(room, axis.stride) : floor_div(room, axis.stride)) + 1;
    // A step gained by rounding up must still start before the trailing padding.
    if (round_up && (axis.output - 1) * axis.stride >= axis.before + axis.input) {
      --axis.output;
    }
    if (axis.output < 1) {
      throw UserError("the window spans {} elements, but the padded input has only {}", axis.span(),
                      room + axis.span());
    }
  }
  return window;
}

}  // namespace whet
