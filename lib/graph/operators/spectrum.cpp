// The short-time Fourier transform, as a convolution with sines and cosines. That is more
// arithmetic than a fast transform's, but runs at the rate of a tuned product.
#include <cmath>
#include <numbers>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "whet/support/error.h"

namespace whet {
namespace {

constexpr int64_t longest_frame = 4096;

/// Bins x the result's two parts x the frame x the signal's parts.
Tensor waves_of(int64_t bins, int64_t frame, int64_t parts) {
  std::vector<float> cosines;
  std::vector<float> sines;
  for (int64_t step = 0; step < frame; ++step) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(frame);
    cosines.push_back(static_cast<float>(std::cos(angle)));
    sines.push_back(static_cast<float>(std::sin(angle)));
  }
  const Shape shape{bins, 2, frame, parts};
  std::vector<float> waves;
  waves.reserve(element_count(shape));
  Shape at(shape.size());
  do {
    // (x + iy)(cos - i sin) = (x cos + y sin) + i(y cos - x sin).
    const int64_t step = at[0] * at[2] % frame;
    const float sine = at[3] == 1 ? sines[step] : -sines[step];
    waves.push_back(at[1] == at[3] ? cosines[step] : sine);
  } while (next_point(at, shape));
  return Tensor::of_floats(shape, waves);
}

std::vector<Value> define_stft(Graph& graph, const Call& call) {
  const Value& signal = call.input(0);
  require_domain(Domain::Floats, operands_of(call));
  if (signal.rank() != 3 || (signal.size(2) != 1 && signal.size(2) != 2)) {
    throw UserError("the signal is {}, but must be batch x samples x 1, or x 2 if it is complex",
                    to_string(signal.sizes()));
  }
  const int64_t frame = call.integer("frame");
  if (frame < 1 || (call.has_input(1) && call.input(1).sizes() != Sizes{frame})) {
    throw UserError("a frame has {} samples, but must have some, and as many as its window", frame);
  }
  if (frame > longest_frame) {
    throw UserError(
        "a frame has {} samples, and the limit is {}\n  compute the spectrum outside the model, "
        "and give it as an input",
        frame, longest_frame);
  }
  const int64_t parts = signal.size(2).fixed();
  const int64_t bins = call.flag("one_sided") ? (frame / 2) + 1 : frame;
  Value waves = graph.constant(waves_of(bins, frame, parts));
  if (call.has_input(1)) {
    waves = graph.compute(waves.sizes(),
                          [&](const Indices& at) { return waves(at) * call.input(1)({at[2]}); });
  }
  const Value spectrum = apply(graph, "conv",
                               {{signal, graph.reshape(waves, {2 * bins, frame, parts})},
                                {{"strides", call.integer("step")}}})
                             .front();
  return {graph.reshape(spectrum, {signal.size(0), spectrum.size(1), bins, 2})};
}

}  // namespace

std::vector<Operator> spectrum_operators() {
  return {{.name = "stft",
           .inputs = {"signal", "window?"},
           .attributes = {{"frame", int64_t{1}, "The samples in each frame.", {}, true},
                          {"step", int64_t{1}, "From one frame's start to the next.", {}, true},
                          {"one_sided", true, "Leave out the frequencies that mirror others."}},
           .summary = "The Fourier transform of each frame, as batch x frames x frequencies x 2.",
           .define = define_stft}};
}

}  // namespace whet
