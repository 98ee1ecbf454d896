#include "operators/window.h"

#include <algorithm>

#include "whet/support/error.h"

namespace whet {
namespace {

/// How many steps start before the trailing padding. That is what rounding up gives, where its last
/// step is dropped in some runs only.
Size steps_before_padding(const WindowAxis& axis) {
  return ceil_div(axis.before + axis.input, axis.stride);
}

}  // namespace

Shape Window::sizes() const {
  Shape sizes;
  std::ranges::transform(axes, std::back_inserter(sizes), &WindowAxis::size);
  return sizes;
}

Sizes Window::result_shape(const Size& batch, const Shape& channels) const {
  Sizes shape{batch};
  std::ranges::transform(axes, std::back_inserter(shape), &WindowAxis::output);
  shape.insert(shape.end(), channels.begin(), channels.end());
  return shape;
}

Indices Window::source(const Indices& point, const Indices& tap) const {
  Indices indices{point[0]};
  for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
    const WindowAxis& axis = axes[dimension];
    indices.push_back((point[dimension + 1] * axis.stride) + (tap[dimension] * axis.dilation) -
                      axis.before.index());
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

Sizes spatial_shape(const Value& input) {
  if (input.rank() < 3 || input.rank() > 5) {
    throw UserError("the input is {}, but needs a batch, 1 to 3 spatial dimensions and channels",
                    to_string(input.type));
  }
  const Sizes sizes = input.sizes();
  return Sizes(sizes.begin() + 1, sizes.end() - 1);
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
  const Sizes inputs = spatial_shape(call.input(0));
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
    if (axis.size < 1 ||
        (axis.before + axis.input + axis.after + axis.span()).most() > max_elements) {
      throw UserError("the window {} is empty, or too large with its dilation and padding",
                      to_string(sizes));
    }
    axes.push_back(axis);
  }
  return axes;
}

void share_padding(const Call& call, const Size& total, WindowAxis& axis) {
  axis.before = call.text("padding") == "same" ? total / 2 : ceil_div(total, 2);
  axis.after = total - axis.before;
}

Window window_of(const Call& call, const Shape& sizes, bool round_up) {
  Window window{window_axes(call, sizes)};
  for (WindowAxis& axis : window.axes) {
    if (call.text("padding") != "valid") {
      axis.output = ceil_div(axis.input, axis.stride);
      const Size past_last_step = (axis.input - 1) % axis.stride;
      share_padding(call, larger_of(axis.span() - 1 - past_last_step, 0), axis);
      continue;
    }
    const Size room = axis.before + axis.input + axis.after - axis.span();
    axis.output = (round_up ? ceil_div(room, axis.stride) : room / axis.stride) + 1;
    if (round_up) {
      // A step gained by rounding up must still start before the trailing padding.
      const Size late = ((axis.output - 1) * axis.stride) - axis.before - axis.input;
      const std::optional<bool> is_dropped = is_at_most(0, late);
      if (!is_dropped && axis.after.fixed() >= axis.span()) {
        throw UserError("with run-time sizes, the padding must be shorter than the window");
      }
      axis.output = is_dropped ? axis.output - (*is_dropped ? 1 : 0) : steps_before_padding(axis);
    }
    if (axis.output.least() < 1) {
      throw UserError("the window spans {} elements, but the padded input has only {}{}",
                      axis.span(), room.least() + axis.span(),
                      room.is_fixed() ? "" : " at the least\n  start the range later with --dim");
    }
  }
  return window;
}

}  // namespace whet
