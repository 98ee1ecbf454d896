// Operators that rearrange elements. Quantized values pass through them as they are stored.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "model_limits.h"
#include "onnx/rules.h"

namespace whet::onnx {
namespace {

/// Sorted, and counted from the start.
Integers normalized_axes(Integers axes, int64_t rank) {
  for (int64_t& axis : axes) {
    axis = normalized_axis(axis, rank);
  }
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) {
    throw UserError("an axis is listed twice");
  }
  return axes;
}

Results translate_reshape(const Site& site) {
  const Value& input = site.stored(0);
  Sizes shape = site.constant_sizes(1);
  const bool zero_copies = !site.flag("allowzero");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && zero_copies) {
      shape[axis] = input.size(normalized_axis(static_cast<int64_t>(axis), input.rank()));
    }
  }
  return {site.reshape(input, shape)};
}

Results translate_flatten(const Site& site) {
  const Value& input = site.stored(0);
  const int64_t axis =
      site.integer("axis", 1) == input.rank() ? input.rank() : site.axis("axis", 1);
  return {site.reshape(input, as_matrix(input.sizes(), axis))};
}

Results translate_squeeze(const Site& site) {
  const Value& input = site.stored(0);
  const Integers axes = normalized_axes(site.list("axes", 1), input.rank());
  Sizes shape = input.sizes();
  if (axes.empty()) {
    shape = squeezed(shape);
  }
  for (const int64_t axis : std::views::reverse(axes)) {
    if (shape[axis] != 1) {
      throw UserError("axis {} of {} does not have the size 1", axis, to_string(input.type));
    }
    shape.erase(shape.begin() + axis);
  }
  return {site.reshape(input, shape)};
}

Results translate_unsqueeze(const Site& site) {
  const Value& input = site.stored(0);
  const Integers axes = site.list("axes", 1);
  Sizes shape = input.sizes();
  for (const int64_t axis : normalized_axes(axes, input.rank() + std::ssize(axes))) {
    shape.insert(shape.begin() + axis, 1);
  }
  return {site.reshape(input, shape)};
}

Results translate_transpose(const Site& site) {
  const Integers axes = axes_from(0, site.stored(0).rank());
  return {Graph::transpose(site.stored(0),
                           site.integers("perm", Integers(axes.rbegin(), axes.rend())))};
}

Results translate_concat(const Site& site) {
  const auto is_per_tensor = [](const std::optional<Value>& part) {
    return part && part->quantization && !part->quantization->per_axis();
  };
  const Attributes axis = {{"axis", site.integer("axis")}};
  if (site.destination && std::ranges::all_of(site.inputs, is_per_tensor)) {
    return {site.apply("concat", site.inputs, axis, site.destination)};
  }
  return {site.apply("concat", site.all_inputs(), axis)};
}

Results translate_split(const Site& site) {
  const Sizes sizes = site.size_list("split", 1);
  const int64_t count = site.integer("num_outputs", std::ssize(site.node.outputs));
  return site.move(
      "split", {site.stored(0)},
      {{"axis", site.integer("axis", 0)}, {"sizes", sizes}, {"count", sizes.empty() ? count : 0}});
}

Results translate_slice(const Site& site) {
  const Value& input = site.stored(0);
  Sizes starts = site.size_list("starts", 1);
  Integers axes = site.list("axes", 3);
  if (axes.empty()) {
    axes = axes_from(0, std::ssize(starts));
  }
  const Integers steps = site.list("steps", 4);
  SizeTable& table = site.graph().size_table();
  // Unlike Python, ONNX moves a start before the first element up to it, even going backwards.
  for (size_t entry = 0; entry < std::min(starts.size(), axes.size()); ++entry) {
    const Size extent = input.size(normalized_axis(axes[entry], input.rank()));
    const Size start = smaller_of(larger_of(starts[entry], -max_elements), max_elements);
    if (entry < steps.size() && steps[entry] < 0 && start.least() < -1 && start.most() < 0) {
      starts[entry] = table.larger_of(start, table.larger_of(extent, 1) * -1);
    }
  }
  return site.move(
      "slice", {input},
      {{"starts", starts}, {"ends", site.size_list("ends", 2)}, {"axes", axes}, {"steps", steps}});
}

Results translate_pad(const Site& site) {
  const Value& input = site.stored(0);
  const Sizes pads = site.size_list("pads", 1);
  const Integers axes = site.has(3) ? site.constant_integers(3) : axes_from(0, input.rank());
  if (pads.size() != 2 * axes.size()) {
    throw UserError("{} pads do not suit {} axes", pads.size(), axes.size());
  }
  Sizes before(input.rank());
  Sizes after(input.rank());
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    const int64_t axis = normalized_axis(axes[entry], input.rank());
    before[axis] = pads[entry];
    after[axis] = pads[axes.size() + entry];
  }
  const Attributes attributes = {
      {"before", before}, {"after", after}, {"mode", site.text("mode", "constant")}};
  const bool is_given = site.has(2) && site.stored(2).type.elements() != 0;
  const Value fill = is_given ? site.input(2) : site.scalar(DType::F32, site.number("value", 0));
  const std::optional<Tensor> known = site.graph().constant_of(fill);
  if (known && known->size() == 1 && known->word(0) == 0) {
    return site.move("pad", {input}, attributes);
  }
  return {site.apply("pad", {site.input(0), fill}, attributes)};
}

Results translate_expand(const Site& site) {
  const Sizes shape = site.constant_sizes(1);
  check_limit(shape.size(), max_rank, "dimensions");
  return site.move("expand", {site.stored(0)}, {{"shape", shape}});
}

Results translate_tile(const Site& site) {
  return site.move("tile", {site.stored(0)}, {{"repeats", site.constant_sizes(1)}});
}

/// The table's operator has the same attributes and defaults.
Translation gather_as(const char* name, const std::vector<std::string_view>& attributes) {
  return [name, attributes](const Site& site) {
    return site.move(name, {site.stored(0), site.input(1)}, site.passed_on(attributes));
  };
}

Results translate_one_hot(const Site& site) {
  const double depth = std::trunc(site.constant_number(1));
  if (!(depth >= 0 && depth <= max_elements)) {
    throw UserError("the depth cannot be {}", depth);
  }
  Value indices = site.cast(site.input(0), DType::I64);
  if (site.opset >= 11) {
    const Value negative = site.apply("less", {indices, site.scalar(DType::I64, 0)});
    const Value wrapped = site.apply("add", {indices, site.scalar(DType::I64, depth)});
    indices = site.apply("where", {negative, wrapped, indices});
  }
  const Value hot =
      site.apply("one_hot", {indices},
                 {{"depth", static_cast<int64_t>(depth)}, {"axis", site.integer("axis", -1)}});
  const Results values =
      site.apply_all("split", {site.reshape(site.input(2), {2})}, {{"count", int64_t{2}}});
  return {site.apply("where", {hot, values[1], values[0]})};
}

Results translate_trilu(const Site& site) {
  const Integers diagonal = site.has(1) ? site.constant_integers(1) : Integers{0};
  if (diagonal.size() != 1) {
    throw UserError("the diagonal must be one number");
  }
  return site.move("triangle", {site.stored(0)},
                   {{"upper", site.flag("upper", true)}, {"diagonal", diagonal[0]}});
}

/// For DepthToSpace and its inverse.
Translation by_blocks(const char* name) {
  return [name](const Site& site) {
    const std::string mode = site.text("mode", "DCR");
    if (mode != "DCR" && mode != "CRD") {
      throw UserError("the mode must be DCR or CRD, not '{}'", mode);
    }
    const Attributes attributes = {{"block_size", site.integer("blocksize")},
                                   {"interleaved", mode == "CRD"}};
    return Results{channels_first(site.move(name, {channels_last(site.stored(0))}, attributes)[0])};
  };
}

}  // namespace

std::vector<Rule> movement_rules() {
  return {
      {"Concat", any_number, translate_concat},
      {"DepthToSpace", 1, by_blocks("depth_to_space")},
      {"Expand", 2, translate_expand},
      {"Flatten", 1, translate_flatten},
      {"Gather", 2, gather_as("gather", {"axis"})},
      {"GatherElements", 2, gather_as("gather_elements", {"axis"})},
      {"GatherND", 2, gather_as("gather_nd", {"batch_dims"})},
      {"OneHot", 3, translate_one_hot},
      {"Pad", 4, translate_pad},
      {"Reshape", 2, translate_reshape},
      {"Slice", 5, translate_slice},
      {"SpaceToDepth", 1, by_blocks("space_to_depth")},
      {"Split", 2, translate_split},
      {"Squeeze", 2, translate_squeeze},
      {"Tile", 2, translate_tile},
      {"Transpose", 1, translate_transpose},
      {"Trilu", 2, translate_trilu},
      {"Unsqueeze", 2, translate_unsqueeze},
  };
}

}  // namespace whet::onnx
