#include "layers.h"

#include <cmath>

#include <fmt/format.h>

#include "models.h"

namespace whet::testing {
namespace {

constexpr int channels = 32;

/// `size` gives the largest magnitude in each channel. The values are nested as the shape is.
template <typename Size>
std::string values_of(const Shape& shape, Size size, int channel = -1, int seed = 0) {
  std::vector<std::string> entries;
  for (int i = 0; i < shape.front(); ++i) {
    const int own = channel < 0 ? i : channel;
    const int mixed = (31 * seed) + i + 1;
    entries.push_back(shape.size() == 1
                          ? fmt::format("{}", size(own) * std::sin(mixed * mixed))
                          : values_of({shape.begin() + 1, shape.end()}, size, own, mixed % 997));
  }
  return fmt::format("[{}]", fmt::join(entries, ","));
}

}  // namespace

std::string description(const PrunedLayers& layers) {
  const auto is_live = [&](int channel) { return channel * 7 % channels < layers.live; };
  const std::string per_channel = layers.quantized ? R"(, "quantization": "per_channel")" : "";
  const std::string scale =
      layers.quantized ? R"(, "quantization": {"scale": 0.03, "zero_point": -7})" : "";
  const auto weights = [&](const Shape& shape, double dead) {
    return fmt::format(R"({{"shape": [{}], "values": {}{}}})", fmt::join(shape, ","),
                       values_of(shape, [&](int channel) { return is_live(channel) ? 0.5 : dead; }),
                       per_channel);
  };
  return description(
      R"({"name": "x", "shape": [1, 5, 6, 4])" + scale + "}",
      fmt::format(R"(
          {{"op": "conv", "name": "a", "inputs": ["x", {0}, {{"shape": [32], "seed": 1}}],
            "activation": "relu"{3}}},
          {{"op": "conv", "name": "b", "inputs": ["a", {1}, {{"shape": [32], "seed": 2}}],
            "groups": 32, "padding": "same"{3}}},
          {{"op": "conv", "name": "{5}", "padding": "same"{3},
            "inputs": ["b", {{"shape": [8, {2}, {2}, 32], "seed": 3{4}}}]}}{6})",
                  weights({channels, 1, 1, 4}, layers.dead_weight),
                  weights({channels, 3, 3, 1}, layers.depthwise_weight), layers.last_window, scale,
                  per_channel, layers.more.empty() ? "y" : "c", layers.more));
}

std::string planar_layers(int64_t side) {
  return description(fmt::format(R"({{"name": "x", "shape": [1, {0}, {0}, 3]}})", side),
                     fmt::format(R"(
      {{"op": "conv", "name": "a", "padding": "same",
        "inputs": ["x", {{"shape": [16, 3, 3, 3], "seed": 1}}, {{"shape": [16], "seed": 2}}]}},
      {{"op": "transpose", "name": "planes", "inputs": ["a"], "permutation": [0, 3, 1, 2]}},
      {{"op": "reshape", "name": "groups", "inputs": ["planes"], "shape": [1, 4, {1}]}},
      {{"op": "layer_norm", "name": "normed", "inputs": ["groups"]}},
      {{"op": "reshape", "name": "again", "inputs": ["normed"], "shape": [1, 16, {0}, {0}]}},
      {{"op": "mul", "name": "scaled", "inputs": ["again", {{"shape": [16, 1, 1], "seed": 3}}]}},
      {{"op": "relu", "name": "positive", "inputs": ["scaled"]}},
      {{"op": "transpose", "name": "pixels", "inputs": ["positive"], "permutation": [0, 2, 3, 1]}},
      {{"op": "max_pool", "name": "small", "inputs": ["pixels"], "window": 2, "strides": 2}},
      {{"op": "resize", "name": "large", "inputs": ["small"], "shape": [1, {0}, {0}, 16], "mode": "linear"}},
      {{"op": "concat", "name": "both", "inputs": ["pixels", "large"]}},
      {{"op": "conv", "name": "y", "inputs": ["both", {{"shape": [8, 3, 3, 32], "seed": 4}}]}})",
                                 side, 4 * side * side));
}

}  // namespace whet::testing
