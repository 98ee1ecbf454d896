// Operators that rearrange elements, and those that only make or describe shapes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "axes.h"
#include "ranges.h"
#include "tflite/node.h"

namespace whet::tflite {
namespace {

using namespace format;

Value reshaped(const Node& node, const Value& value, const Sizes& shape) {
  return node.move("reshape", {value}, {{"shape", shape}})[0];
}

Value with_axis(const Node& node, const Value& value, int64_t axis) {
  Sizes shape = value.sizes();
  shape.insert(shape.begin() + normalized_axis(axis, value.rank() + 1), 1);
  return node.graph().reshape(value, shape);
}

/// For an operator whose second input is an attribute of ours.
Translation with_list(const char* name, const char* attribute) {
  return [=](const Node& node) {
    return node.move(name, {node.input(0)}, {{attribute, node.sizes(1)}});
  };
}

Values reshape(const Node& node) {
  const std::optional<Value> given = node.optional_input(1);
  if (given && given->rank() == 1) {
    return {reshaped(node, node.input(0), node.sizes(1))};
  }
  const Shape shape = integers_of(node.options<ReshapeOptions>().shape());
  // Old converters wrote the shape of a scalar as [0].
  return {reshaped(node, node.input(0), shape == Shape{0} ? Shape{} : shape)};
}

Values squeeze(const Node& node) {
  const Value& input = node.input(0);
  Integers axes = integers_of(node.options<SqueezeOptions>().axes());
  for (int64_t& axis : axes) {
    axis = normalized_axis(axis, input.rank());
  }
  if (axes.empty()) {
    return {reshaped(node, input, squeezed(input.sizes()))};
  }
  Sizes shape;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(input.size(axis));
    }
  }
  return {reshaped(node, input, shape)};
}

Values concatenation(const Node& node) {
  const auto& options = node.options<ConcatenationOptions>();
  const Value joined = node.compute("concat", node.inputs(), {{"axis", int64_t{options.axis()}}});
  return {activated(node, joined, options.activation())};
}

Values pack(const Node& node) {
  const int64_t axis = node.options<PackOptions>().axis();
  Inputs layers;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    layers.emplace_back(with_axis(node, node.input(index), axis));
  }
  return node.move("concat", layers, {{"axis", axis}});
}

Values unpack(const Node& node) {
  const Value& input = node.input(0);
  const int64_t axis = normalized_axis(node.options<UnpackOptions>().axis(), input.rank());
  Sizes shape = input.sizes();
  shape.erase(shape.begin() + axis);
  Values layers =
      node.move("split", {input}, {{"axis", axis}, {"count", input.size(axis).fixed()}});
  for (Value& layer : layers) {
    layer = node.graph().reshape(layer, shape);
  }
  return layers;
}

Values split(const Node& node) {
  const Value& input = node.input(1);
  node.output(0);  // Refuses a split into no parts.
  const int64_t axis = normalized_axis(node.integer(0), input.rank());
  const Sizes sizes(node.outputs().size(), input.size(axis) / std::ssize(node.outputs()));
  return node.move("split", {input}, {{"axis", axis}, {"sizes", sizes}});
}

Values split_v(const Node& node) {
  const Value& input = node.input(0);
  const int64_t axis = normalized_axis(node.integer(2), input.rank());
  Sizes sizes = node.sizes(1);
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = *rest + input.size(axis) - std::reduce(sizes.begin(), sizes.end());
  }
  return node.move("split", {input}, {{"axis", axis}, {"sizes", sizes}});
}

/// As an end, past every element in the direction of its sign.
constexpr int64_t beyond = int64_t{1} << 40;

Values slice(const Node& node) {
  const Sizes shape = node.input(0).sizes();
  const Sizes starts = node.sizes(1);
  Sizes ends = node.sizes(2);
  if (starts.size() != shape.size() || ends.size() != shape.size()) {
    throw UserError("it needs a start and a size for each dimension of {}", to_string(shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    ends[axis] = ends[axis] == -1 ? shape[axis] : starts[axis] + ends[axis];
    if (starts[axis].least() < 0 || is_at_most(starts[axis], ends[axis]) != true ||
        !node.graph().size_table().is_bounded_by(ends[axis], shape[axis])) {
      throw UserError("{} to {} is outside axis {} of {}", to_string(starts[axis]),
                      to_string(ends[axis]), axis, to_string(shape));
    }
  }
  return node.move("slice", {node.input(0)}, {{"starts", starts}, {"ends", ends}});
}

/// An index that counts from the end if it is negative. Throws UserError if it can be outside.
Size place_in(const SizeTable& table, const Size& index, const Size& extent) {
  const Size place = index.most() < 0 ? index + extent : index;
  if (place.least() < 0 || !table.is_bounded_by(place + 1, extent)) {
    throw UserError("the index {} is outside an axis of {}", to_string(index), to_string(extent));
  }
  return place;
}

/// NumPy's indexing: bit N of each mask says what entry N of the three lists means.
Values strided_slice(const Node& node) {
  const auto& options = node.options<StridedSliceOptions>();
  Sizes starts = node.sizes(1);
  Sizes ends = node.sizes(2);
  Integers steps = node.integers(3);
  const int64_t count = std::ssize(starts);
  if (ends.size() != starts.size() || steps.size() != starts.size() || count > 2 * max_rank) {
    throw UserError("its starts, ends and steps do not suit each other");
  }
  Value input = node.input(0);
  Integers axes(count);
  Integers dropped;
  int64_t axis = 0;
  for (int64_t entry = 0; entry < count; ++entry, ++axis) {
    const auto has = [](int32_t mask, int64_t bit) { return ((mask >> bit) & 1) != 0; };
    const bool ellipsis = has(options.ellipsis_mask(), entry);
    const bool whole = ellipsis || has(options.new_axis_mask(), entry);
    // An ellipsis too gets an axis of its own, to keep one axis for each entry.
    input = whole ? with_axis(node, input, axis) : input;
    axes[entry] = normalized_axis(axis, input.rank());
    steps[entry] = whole ? 1 : steps[entry];
    const int64_t forward = steps[entry] > 0 ? beyond : -beyond;
    ends[entry] = ends[entry] + (options.end_is_offset() ? starts[entry] : 0);
    starts[entry] = whole || has(options.begin_mask(), entry) ? -forward : starts[entry];
    ends[entry] = whole || has(options.end_mask(), entry) ? forward : ends[entry];
    if (ellipsis) {
      dropped.push_back(axis);
      int64_t named = 0;
      for (int64_t later = entry + 1; later < count; ++later) {
        named += has(options.new_axis_mask(), later) ? 0 : 1;
      }
      axis = std::max(input.rank() - named - 1, axis);
    } else if (!whole && has(options.shrink_axis_mask(), entry)) {
      dropped.push_back(axis);
      starts[entry] = place_in(node.graph().size_table(),
                               starts[entry] == -beyond ? 0 : starts[entry], input.size(axis));
      ends[entry] = starts[entry] + 1;
      steps[entry] = 1;
    }
  }
  const Value part = node.move(
      "slice", {input}, {{"starts", starts}, {"ends", ends}, {"steps", steps}, {"axes", axes}})[0];
  Sizes shape = part.sizes();
  std::for_each(dropped.rbegin(), dropped.rend(),
                [&](int64_t place) { shape.erase(shape.begin() + place); });
  return {node.graph().reshape(part, shape)};
}

Values reverse(const Node& node) {
  const Integers axes = node.integers(1);
  return node.move("slice", {node.input(0)},
                   {{"starts", Integers(axes.size(), beyond)},
                    {"ends", Integers(axes.size(), -beyond)},
                    {"steps", Integers(axes.size(), -1)},
                    {"axes", axes}});
}

/// `pairs` holds what goes before and after each dimension from `first` on.
Attributes border(const Value& value, const Sizes& pairs, size_t first = 0, int64_t sign = 1) {
  Sizes before(value.rank());
  Sizes after(value.rank());
  if (pairs.size() % 2 != 0 || first + (pairs.size() / 2) > before.size() ||
      std::ranges::any_of(pairs, [](const Size& size) { return size.least() < 0; })) {
    throw UserError("its paddings do not suit {}", to_string(value.type));
  }
  for (size_t pair = 0; pair < pairs.size() / 2; ++pair) {
    before[first + pair] = sign * pairs[2 * pair];
    after[first + pair] = sign * pairs[(2 * pair) + 1];
  }
  return {{"before", before}, {"after", after}};
}

Values pad(const Node& node) {
  return node.move("pad", {node.input(0), node.optional_input(2)},
                   border(node.input(0), node.sizes(1)));
}

Values mirror_pad(const Node& node) {
  Attributes attributes = border(node.input(0), node.sizes(1));
  attributes["mode"] =
      std::string(node.options<MirrorPadOptions>().repeats_edge() ? "symmetric" : "reflect");
  return node.move("pad", {node.input(0)}, attributes);
}

Integers blocks_of(const Node& node) {
  Integers blocks = node.integers(1);
  if (std::ssize(blocks) >= node.input(0).rank() || element_count(blocks) == 0) {
    throw UserError("the block {} does not suit {}", to_string(blocks),
                    to_string(node.input(0).type));
  }
  return blocks;
}

/// Batch x (outer x block)... x rest becomes block... x batch x outer... x rest.
Values space_to_batch(const Node& node) {
  const Integers blocks = blocks_of(node);
  const int64_t count = std::ssize(blocks);
  const Value input = node.move("pad", {node.input(0)}, border(node.input(0), node.sizes(2), 1))[0];
  Sizes shape = input.sizes();
  Sizes parts{shape[0]};
  Integers order((2 * count) + 2);
  for (int64_t axis = 1; axis <= count; ++axis) {
    shape[axis] = shape[axis] / blocks[axis - 1];
    parts.insert(parts.end(), {shape[axis], blocks[axis - 1]});
    order[axis - 1] = 2 * axis;
    order[count + axis] = (2 * axis) - 1;
  }
  parts.push_back(Sizes(shape.begin() + count + 1, shape.end()).count());
  order.back() = (2 * count) + 1;
  shape[0] = shape[0] * element_count(blocks);
  return {reshaped(node, Graph::transpose(reshaped(node, input, parts), order), shape)};
}

/// The inverse.
Values batch_to_space(const Node& node) {
  const Integers blocks = blocks_of(node);
  const int64_t count = std::ssize(blocks);
  Sizes shape = node.input(0).sizes();
  shape[0] = shape[0] / element_count(blocks);
  Sizes parts = blocks;
  parts.push_back(shape[0]);
  Integers order{count};
  for (int64_t axis = 1; axis <= count; ++axis) {
    parts.push_back(shape[axis]);
    shape[axis] = shape[axis] * blocks[axis - 1];
    order.insert(order.end(), {count + axis, axis - 1});
  }
  parts.push_back(Sizes(shape.begin() + count + 1, shape.end()).count());
  order.push_back((2 * count) + 1);
  const Value whole =
      reshaped(node, Graph::transpose(reshaped(node, node.input(0), parts), order), shape);
  return node.move("pad", {whole}, border(whole, node.sizes(2), 1, -1));
}

template <typename Options>
Translation by_blocks(const char* name) {
  return [name](const Node& node) {
    const int64_t size = node.options<Options>().block_size();
    return node.move(name, node.inputs(), {{"block_size", size}});
  };
}

Values gather(const Node& node) {
  const auto& options = node.options<GatherOptions>();
  const int64_t batch = options.batch_dimensions();
  return node.move("gather", node.inputs(),
                   {{"axis", int64_t{options.axis()}},
                    {"batch_dims", batch < 0 ? batch + node.input(1).rank() : batch}});
}

Values embedding_lookup(const Node& node) {
  const Inputs inputs = {signed_if_hybrid(node, node.input(1)), node.input(0)};
  return node.output_dtype() == DType::F32 ? Values{node.compute("gather", inputs)}
                                           : node.move("gather", inputs);
}

Values one_hot(const Node& node) {
  const int64_t axis = node.options<OneHotOptions>().axis();
  const Value hot =
      node.step("one_hot", {node.input(0)}, {{"depth", node.integer(1)}, {"axis", axis}});
  return node.move("where", {hot, node.input(2), node.input(3)});
}

template <typename Options>
Values resize(const Node& node) {
  constexpr bool nearest = std::is_same_v<Options, ResizeNearestNeighborOptions>;
  const auto& options = node.options<Options>();
  const Sizes size = node.sizes(1);
  Sizes shape = node.input(0).sizes();
  if (shape.size() != 4 || size.size() != 2) {
    throw UserError("it needs an image of 4 dimensions, a height and a width");
  }
  if (options.align_corners() && options.half_pixel_centers()) {
    throw UserError("aligned corners and half-pixel centers exclude each other");
  }
  std::ranges::copy(size, shape.begin() + 1);
  std::string coordinates = options.align_corners() ? "align_corners" : "asymmetric";
  if (options.half_pixel_centers()) {
    coordinates = nearest ? "tf_half_pixel_for_nn" : "half_pixel";
  }
  return node.move("resize", {node.input(0)},
                   {{"shape", shape},
                    {"mode", std::string(nearest ? "nearest" : "linear")},
                    {"coordinates", coordinates},
                    {"nearest", std::string(options.align_corners() ? "half_up" : "floor")}});
}

Value numbers(const Node& node, const Shape& shape, const Integers& words) {
  if (node.output_dtype() == DType::F32 && words != Integers{0}) {
    throw UserError("its result must be of integers");
  }
  return node.graph().constant(whet::Tensor::of_words({node.output_dtype(), shape}, words));
}

Values shape_of(const Node& node) {
  if (node.output_dtype() != DType::I32 && node.output_dtype() != DType::I64) {
    throw UserError("its result must be of integers");
  }
  return {node.graph().list(node.output_dtype(), node.input(0).sizes())};
}

Values zeros_like(const Node& node) {
  return node.move("expand", {numbers(node, {}, {0})}, {{"shape", node.input(0).sizes()}});
}

Values fill(const Node& node) {
  return node.move("expand", {reshaped(node, node.input(1), {})}, {{"shape", node.sizes(0)}});
}

Values range(const Node& node) {
  Graph& graph = node.graph();
  if (const auto length =
          varying_range_length(graph, node.input(0), node.input(1), node.input(2))) {
    const auto scalar = [&](size_t index) { return graph.reshape(node.input(index), {})({}); };
    graph.begin("range");
    return {graph.compute({*length}, [&](const Indices& at) {
      return (cast(node.input(0).dtype(), position(at[0])) * scalar(2)) + scalar(0);
    })};
  }
  const auto number = [&](size_t index) { return node.constant(index).reshaped({}).number(0); };
  const double count = std::ceil((number(1) - number(0)) / number(2));
  if (std::isnan(count) || count < 0 || count > max_elements) {
    throw UserError("steps of {} do not lead from {} to {}", number(2), number(0), number(1));
  }
  const DType type = node.input(0).dtype();
  return {node.graph().compute({static_cast<int64_t>(count)}, [&](const Indices& at) {
    return (cast(type, position(at[0])) * number(2)) + number(0);
  })};
}

}  // namespace

Translations movement_translations() {
  using enum Builtin;
  return {
      {BATCH_TO_SPACE_ND, batch_to_space},
      {BROADCAST_TO, with_list("expand", "shape")},
      {CONCATENATION, concatenation},
      // A sparse tensor is dense from the moment that it is read.
      {DENSIFY, [](const Node& node) { return Values{node.input(0)}; }},
      {DEPTH_TO_SPACE, by_blocks<DepthToSpaceOptions>("depth_to_space")},
      {EMBEDDING_LOOKUP, embedding_lookup},
      {EXPAND_DIMS,
       [](const Node& node) { return Values{with_axis(node, node.input(0), node.integer(1))}; }},
      {FILL, fill},
      {GATHER, gather},
      {GATHER_ND, [](const Node& node) { return node.move("gather_nd", node.inputs()); }},
      {MIRROR_PAD, mirror_pad},
      {ONE_HOT, one_hot},
      {PACK, pack},
      {PAD, pad},
      {PADV2, pad},
      {RANGE, range},
      {RANK, [](const Node& node) { return Values{numbers(node, {}, {node.input(0).rank()})}; }},
      {RESHAPE, reshape},
      {RESIZE_BILINEAR, resize<ResizeBilinearOptions>},
      {RESIZE_NEAREST_NEIGHBOR, resize<ResizeNearestNeighborOptions>},
      {REVERSE_V2, reverse},
      {SHAPE, shape_of},
      {SLICE, slice},
      {SPACE_TO_BATCH_ND, space_to_batch},
      {SPACE_TO_DEPTH, by_blocks<SpaceToDepthOptions>("space_to_depth")},
      {SPLIT, split},
      {SPLIT_V, split_v},
      {SQUEEZE, squeeze},
      {STRIDED_SLICE, strided_slice},
      {TILE, with_list("tile", "repeats")},
      {TRANSPOSE, with_list("transpose", "permutation")},
      {UNPACK, unpack},
      {ZEROS_LIKE, zeros_like},
  };
}

}  // namespace whet::tflite
