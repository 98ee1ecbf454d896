#include "random_graph.h"

#include <array>
#include <set>

#include <fmt/format.h>

#include "whet/support/arithmetic.h"
#include "whet/support/tensor.h"

namespace whet::testing {
namespace {

constexpr int64_t most_channels = 40;

/// A result, whose shape is 1 x height x width x channels.
struct Image {
  std::string name;
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;
};

class Grower {
 public:
  explicit Grower(Random& random) : random_(random), quantized_(random.chance(0.5)) {}

  std::string grow() {
    const Image input{"x", random_.between(4, 9), random_.between(4, 11), random_.between(1, 19)};
    images_.push_back(input);
    if (quantized_) {
      images_ = {add("quantize", {input}, input, quantization())};
    }
    using Step = Image (Grower::*)(const Image&);
    constexpr std::array<Step, 10> steps{
        &Grower::convolve, &Grower::convolve, &Grower::pool, &Grower::combine, &Grower::join,
        &Grower::pad,      &Grower::reduce,   &Grower::map,  &Grower::turn,    &Grower::enlarge};
    for (int64_t count = random_.between(4, 9); count > 0; --count) {
      const Image from = random_.chance(0.7) ? images_.back() : random_.pick(images_);
      images_.push_back((this->*random_.pick(steps))(from));
    }
    const std::vector<std::string> outputs = add_outputs();
    return fmt::format(
        R"({{"version": 1, "inputs": [{{"name": "x", "shape": [1, {}, {}, {}]}}],
            "outputs": ["{}"], "operators": [{}]}})",
        input.height, input.width, input.channels, fmt::join(outputs, R"(", ")"),
        fmt::join(operators_, ",\n"));
  }

 private:
  /// What nothing reads is an output. Some get a `dequantize`.
  std::vector<std::string> add_outputs() {
    std::vector<std::string> names;
    for (const Image& image : images_) {
      if (!read_.contains(image.name)) {
        const bool dequantizes = quantized_ && random_.chance(0.5);
        names.push_back(dequantizes ? add("dequantize", {image}, image).name : image.name);
      }
    }
    return names;
  }

  /// `more` has further inputs, and `attributes` further keys; each starts with a comma.
  Image add(const std::string& op, const std::vector<Image>& inputs, Image result,
            const std::string& attributes = "", const std::string& more = "") {
    std::vector<std::string> names;
    for (const Image& input : inputs) {
      names.push_back(input.name);
      read_.insert(input.name);
    }
    result.name = fmt::format("t{}", operators_.size());
    operators_.push_back(fmt::format(R"({{"op": "{}", "name": "{}", "inputs": ["{}"{}]{}}})", op,
                                     result.name, fmt::join(names, R"(", ")"), more, attributes));
    return result;
  }

  /// Powers of two are common in real models, and invite LLVM to fold.
  std::string quantization() {
    const double scale = random_.pick(std::array{1.0 / 16, 1.0 / 32, 1.0 / 64, 0.013, 0.027});
    const int64_t zero_point = random_.pick(std::array{0, -128, -7, 20});
    return quantized_ ? fmt::format(R"(, "quantization": {{"scale": {}, "zero_point": {}}})", scale,
                                    zero_point)
                      : "";
  }

  static Image strided(Image image, int64_t stride) {
    image.height = ceil_div(image.height, stride);
    image.width = ceil_div(image.width, stride);
    return image;
  }

  Image convolve_to(const Image& from, int64_t filters, int64_t stride, int64_t groups) {
    const int64_t window = random_.between(1, 3);
    const std::string weights = fmt::format(
        R"(, {{"shape": [{0}, {1}, {1}, {2}], "seed": {3}{4}}}, {{"shape": [{0}], "seed": 2}})",
        filters, window, from.channels / groups, operators_.size(),
        quantized_ ? R"(, "quantization": "per_channel")" : "");
    const char* activation = random_.pick(std::array{"none", "relu", "relu6"});
    Image result = strided(from, stride);
    result.channels = filters;
    return add(
        "conv", {from}, result,
        fmt::format(R"(, "padding": "same", "strides": {}, "groups": {}, "activation": "{}"{})",
                    stride, groups, activation, quantization()),
        weights);
  }

  Image convolve(const Image& from) {
    const int64_t stride = random_.between(1, 2);
    return random_.chance(0.3) ? convolve_to(from, from.channels, stride, from.channels)
                               : convolve_to(from, random_.between(1, 21), stride, 1);
  }

  Image pool(const Image& from) {
    const int64_t stride = random_.between(1, 2);
    const int64_t window = random_.between(2, 4);
    return add(random_.chance(0.5) ? "max_pool" : "average_pool", {from}, strided(from, stride),
               fmt::format(R"(, "padding": "same", "window": {}, "strides": {})", window, stride));
  }

  Image combine(const Image& from) {
    const Image other = convolve_to(from, from.channels, 1, 1);
    const char* op = random_.pick(std::array{"add", "sub", "mul"});
    return add(op, {from, other}, from, quantization());
  }

  Image join(const Image& from) {
    const Image left = convolve_to(from, random_.between(1, most_channels / 2), 1, 1);
    const Image right = random_.chance(0.5) && from.channels <= most_channels / 2
                            ? from
                            : convolve_to(from, random_.between(1, most_channels / 2), 1, 1);
    return add("concat", {left, right},
               {"", from.height, from.width, left.channels + right.channels});
  }

  Image pad(const Image& from) {
    const int64_t above = random_.between(0, 2);
    const int64_t right = random_.between(0, 2);
    return add("pad", {from}, {"", from.height + above, from.width + right, from.channels},
               fmt::format(R"(, "before": [0, {}, 0, 0], "after": [0, 0, {}, 0])", above, right));
  }

  Image reduce(const Image& from) {
    const int64_t axis = random_.between(1, 3);
    Image result = from;
    *std::array{&result.height, &result.width, &result.channels}[axis - 1] = 1;
    return add(random_.chance(0.5) ? "reduce_max" : "reduce_mean", {from}, result,
               fmt::format(R"(, "axes": {}, "keep_dims": true)", axis));
  }

  Image map(const Image& from) {
    return add(random_.pick(std::array{"hard_swish", "leaky_relu", "tanh", "softmax", "abs"}),
               {from}, from);
  }

  Image turn(const Image& from) {
    return add("transpose", {from}, {"", from.width, from.height, from.channels},
               R"(, "permutation": [0, 2, 1, 3])");
  }

  Image enlarge(const Image& from) {
    const Image result{"", from.height + 2, from.width + 1, from.channels};
    return add(
        "resize", {from}, result,
        fmt::format(R"(, "shape": [1, {}, {}, {}], "mode": "{}")", result.height, result.width,
                    result.channels, random_.chance(0.5) ? "nearest" : "linear"));
  }

  Random& random_;
  bool quantized_;
  std::vector<Image> images_;
  std::vector<std::string> operators_;
  std::set<std::string> read_;
};

}  // namespace

std::string random_graph(Random& random) {
  return Grower(random).grow();
}

}  // namespace whet::testing
