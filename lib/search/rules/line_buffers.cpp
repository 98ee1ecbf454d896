#include <algorithm>

#include "rules/rules.h"

namespace whet::rules {
namespace {

/// Over rows, pixels and channels. A pointwise layer has one loop for the first two.
constexpr size_t loops_of_image = 3;

size_t spatial_loops(const Nest& nest) {
  return std::ranges::count_if(nest.loops, &Loop::is_spatial);
}

/// The rows in which `reader` sees the result of `source`, if it pads them.
std::optional<int64_t> padded_rows(const Nest& reader, const Nest& source) {
  for (const Expr& read : reader.loads()) {
    if (read->access.tensor == source.store.tensor && read->access.fill) {
      return read->access.subscripts.front().extent;
    }
  }
  return std::nullopt;
}

/// A pointwise layer takes the rows of the layer after it, or else of that before it.
void expose_rows(TraceRecorder& recorder, const std::vector<StageHandle>& layers, size_t place) {
  const Nest& nest = recorder.nest_of(layers[place]);
  if (spatial_loops(nest) >= loops_of_image || nest.loops.empty()) {
    return;
  }
  std::optional<int64_t> rows;
  if (place + 1 < layers.size()) {
    rows = padded_rows(recorder.nest_of(layers[place + 1]), nest);
  }
  if (!rows && place > 0 && !recorder.nest_of(layers[place - 1]).loops.empty()) {
    rows = recorder.nest_of(layers[place - 1]).loops.front().var.extent;
  }
  const LoopHandle pixels = recorder.loops_of(layers[place]).front();
  const int64_t count = recorder.extent_of(pixels);
  if (rows && *rows < count && count % *rows == 0) {
    recorder.split(pixels, count / *rows, "line", pixels.name);
  }
}

void slide_all(TraceRecorder& recorder) {
  const std::vector<StageHandle> layers = recorder.stages();
  for (size_t place = 0; place < layers.size(); ++place) {
    expose_rows(recorder, layers, place);
  }
  for (const StageHandle& layer : std::span(layers).first(layers.size() - 1)) {
    recorder.slide(layer);
  }
}

/// Each reduction takes in the elementwise stage after it, which leaves only reductions.
void take_epilogues(TraceRecorder& recorder) {
  for (size_t place = 0; place + 1 < recorder.schedule().nests.size(); ++place) {
    const std::vector<Nest>& nests = recorder.schedule().nests;
    if (!nests[place + 1].reduction) {
      recorder.take_epilogue({nests[place].name});
    }
  }
}

}  // namespace

bool use_line_buffers(Sketch& sketch) {
  const std::vector<Nest>& nests = sketch.schedule().nests;
  if (std::ranges::count_if(nests, [](const Nest& nest) { return nest.reduction.has_value(); }) <
      2) {
    return false;
  }
  // Passes over one window are quickest with tiles of several rows, as long as they stay in cache.
  const auto multiplies = [&](const StageHandle& stage) {
    return anatomy_of(sketch, stage).is_product;
  };
  const int64_t between = sketch.buffer_of(sketch.result_of(sketch.stages().front())).type.bytes();
  if (std::ranges::none_of(sketch.stages(), multiplies) && between <= sketch.resources().l2_bytes) {
    return false;
  }
  const auto chain_and_slide = [](TraceRecorder& recorder) {
    take_epilogues(recorder);
    slide_all(recorder);
  };
  if (sketch.target().threads > 1 || !sketch.allows(chain_and_slide)) {
    return false;
  }
  take_epilogues(sketch);
  const bool slides = sketch.choose_flag(anchor_stage, "line_buffers", true);
  if (slides) {
    slide_all(sketch);
  }
  return slides;
}

}  // namespace whet::rules
