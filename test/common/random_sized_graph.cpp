#include "random_sized_graph.h"

#include <array>
#include <set>

#include <fmt/format.h>

#include "whet/frontend/model.h"
#include "whet/support/error.h"

namespace whet::testing {
namespace {

constexpr int64_t most_elements = 40'000;

/// Grows a description a few operators at a time. Each step makes an image of four dimensions, and
/// is taken back if some size in the ranges is too small for it.
class Grower {
 public:
  explicit Grower(Random& random)
      : random_(random), quantized_(random.chance(0.4)), input_channels_(random.between(1, 19)) {
    const auto range = [&](int64_t least, int64_t most, double chance) {
      const int64_t first = random.between(least, least + 3);
      return Interval{first, random.chance(chance) ? random.between(first + 1, most) : first};
    };
    ranges_.dimensions = {
        {"batch", range(1, 6, 0.5)}, {"height", range(1, 12, 0.6)}, {"width", range(1, 40, 0.8)}};
  }

  SizedGraph grow() {
    images_ = {quantized_ ? add("quantize", {"x"}, quantization()) : "x"};
    using Step = std::string (Grower::*)(const std::string&);
    constexpr auto steps = std::to_array<Step>(
        {&Grower::convolve, &Grower::convolve, &Grower::pool, &Grower::combine, &Grower::join,
         &Grower::pad, &Grower::reduce, &Grower::map, &Grower::turn, &Grower::enlarge,
         &Grower::attend, &Grower::merge, &Grower::cut, &Grower::skip, &Grower::normalize});
    for (const size_t goal = random_.between(3, 7); images_.size() < goal;) {
      const size_t before = operators_.size();
      const std::set<std::string> read_before = read_;
      const std::string from = random_.chance(0.7) ? images_.back() : random_.pick(images_);
      try {
        const std::string result = (this->*random_.pick(steps))(from);
        if (const Size count = sizes_of(result).count();
            count.most() > most_elements || count == 0) {
          throw UserError("it is too large, or empty");
        }
        images_.push_back(result);
      } catch (const UserError&) {
        operators_.resize(before);
        read_ = read_before;
      }
    }
    std::erase_if(images_, [&](const std::string& image) { return read_.contains(image); });
    return {text(images_), ranges_};
  }

 private:
  std::string text(const std::vector<std::string>& outputs) const {
    return fmt::format(
        R"({{"version": 1, "inputs": [{{"name": "x", "shape": ["batch", "height", "width", {}]}}],
            "outputs": ["{}"], "operators": [{}]}})",
        input_channels_, fmt::join(outputs, R"(", ")"), fmt::join(operators_, ",\n"));
  }

  Sizes sizes_of(const std::string& name) const {
    return parse_model(text({name}), {}, ranges_).outputs().front().value.sizes();
  }

  int64_t channels_of(const std::string& name) const { return sizes_of(name).back().fixed(); }

  /// `more` has further inputs, and `attributes` further keys; each starts with a comma.
  std::string add(const std::string& op, const std::vector<std::string>& inputs,
                  const std::string& attributes = "", const std::string& more = "") {
    read_.insert(inputs.begin(), inputs.end());
    const std::string name = fmt::format("t{}", operators_.size());
    operators_.push_back(fmt::format(R"({{"op": "{}", "name": "{}", "inputs": ["{}"{}]{}}})", op,
                                     name, fmt::join(inputs, R"(", ")"), more, attributes));
    return name;
  }

  std::string quantization() {
    return quantized_ ? fmt::format(R"(, "quantization": {{"scale": {}, "zero_point": {}}})",
                                    random_.pick(std::array{1.0 / 32, 0.013, 0.027}),
                                    random_.pick(std::array{0, -128, 20}))
                      : "";
  }

  std::string weights(const Shape& shape) {
    return fmt::format(R"(, {{"shape": [{}], "seed": {}{}}}, {{"shape": [{}], "seed": 2}})",
                       fmt::join(shape, ", "), operators_.size(),
                       quantized_ ? R"(, "quantization": "per_channel")" : "", shape.front());
  }

  std::string window() {
    return fmt::format(R"(, "strides": {}, {})", random_.between(1, 2),
                       random_.pick(std::array{R"("padding": "same")", R"("padding": "valid")",
                                               R"("pads": [1, 1, 1, 1])"}));
  }

  std::string convolve_to(const std::string& from, int64_t filters, int64_t groups,
                          const std::string& attributes) {
    const int64_t side = random_.between(1, 3);
    return add("conv", {from},
               fmt::format(R"(, "groups": {}{}{})", groups, attributes, quantization()),
               weights({filters, side, side, channels_of(from) / groups}));
  }

  std::string convolve(const std::string& from) {
    const int64_t channels = channels_of(from);
    if (random_.chance(0.15)) {
      return add("conv_transpose", {from}, R"(, "strides": 2)" + quantization(),
                 weights({random_.between(1, 9), 3, 2, channels}));
    }
    return random_.chance(0.3) ? convolve_to(from, channels, channels, window())
                               : convolve_to(from, random_.between(1, 40), 1, window());
  }

  std::string pool(const std::string& from) {
    return add(random_.chance(0.5) ? "max_pool" : "average_pool", {from},
               fmt::format(R"(, "window": {}, "ceil_mode": {}{})", random_.between(2, 3),
                           random_.chance(0.3), window()));
  }

  std::string combine(const std::string& from) {
    const std::string other = convolve_to(from, channels_of(from), 1, R"(, "padding": "same")");
    return add(random_.pick(std::array{"add", "sub", "mul"}), {from, other}, quantization());
  }

  std::string join(const std::string& from) {
    const std::string other = convolve_to(from, channels_of(from), 1, R"(, "padding": "same")");
    return add("concat", {other, from}, fmt::format(R"(, "axis": {})", random_.between(0, 3)));
  }

  std::string pad(const std::string& from) {
    return add("pad", {from},
               fmt::format(R"(, "before": [0, {}, 1, 0], "after": [0, 0, {}, 0], "mode": "{}")",
                           random_.between(0, 2), random_.between(0, 2),
                           random_.pick(std::array{"constant", "constant", "reflect", "edge"})));
  }

  std::string reduce(const std::string& from) {
    return add(random_.chance(0.5) ? "reduce_max" : "reduce_mean", {from},
               fmt::format(R"(, "axes": {}, "keep_dims": true)",
                           random_.pick(std::array{"0", "1", "2", "3", "[1, 2]"})));
  }

  std::string map(const std::string& from) {
    return add(random_.pick(std::array{"hard_swish", "leaky_relu", "tanh", "abs"}), {from});
  }

  std::string normalize(const std::string& from) {
    return add("softmax", {from}, fmt::format(R"(, "axis": {})", random_.between(1, 3)));
  }

  std::string turn(const std::string& from) {
    return add("transpose", {from},
               random_.chance(0.5) ? R"(, "permutation": [0, 2, 1, 3])"
                                   : R"(, "permutation": [2, 0, 1, 3])");
  }

  std::string enlarge(const std::string& from) {
    const std::string mode = random_.chance(0.5) ? "nearest" : "linear";
    const std::string rule = random_.pick(std::array{"half_pixel", "align_corners", "asymmetric"});
    return add(
        "resize", {from},
        fmt::format(R"(, "shape": ["batch", {}, "width", {}], "mode": "{}", "coordinates": "{}")",
                    random_.pick(std::array{R"("height")", R"("width")", "5"}), channels_of(from),
                    mode, rule));
  }

  /// Each row attends to itself.
  std::string attend(const std::string& from) {
    const std::string keys = add("transpose", {from}, R"(, "permutation": [0, 1, 3, 2])");
    const std::string scores = add("matmul", {from, keys}, quantization());
    return add("matmul", {add("softmax", {scores}), from}, quantization());
  }

  std::string merge(const std::string& from) {
    const int64_t channels = channels_of(from);
    const std::string rows =
        add("reshape", {from}, fmt::format(R"(, "shape": [-1, {}])", channels));
    const int64_t columns = random_.between(1, 70);
    const std::string product = add("dense", {rows}, quantization(), weights({columns, channels}));
    return add(
        "reshape", {product},
        fmt::format(R"(, "shape": [{}, {}])",
                    random_.pick(std::array{R"("batch", 1, -1)", R"(1, -1, "width")", "1, 1, -1"}),
                    columns));
  }

  std::string cut(const std::string& from) {
    return add("slice", {from},
               fmt::format(R"(, "axes": {}, {})", random_.between(0, 2),
                           random_.pick(std::array{
                               R"("starts": 1, "ends": 9999)", R"("starts": -1, "ends": 9999)",
                               R"("starts": 0, "ends": 9999, "steps": 2)",
                               R"("starts": -1, "ends": -9999, "steps": -1)"})));
  }

  /// Down and up again, which fits only where the sizes are even.
  std::string skip(const std::string& from) {
    const int64_t channels = channels_of(from);
    const std::string small = add("conv", {from}, R"(, "strides": 2)" + quantization(),
                                  weights({4 * channels, 2, 2, channels}));
    return add("add", {from, add("depth_to_space", {small}, R"(, "block_size": 2)")},
               quantization());
  }

  Random& random_;
  bool quantized_;
  int64_t input_channels_;
  SizeBindings ranges_;
  std::vector<std::string> images_;
  std::vector<std::string> operators_;
  std::set<std::string> read_;
};

}  // namespace

SizedGraph random_sized_graph(Random& random) {
  return Grower(random).grow();
}

}  // namespace whet::testing
