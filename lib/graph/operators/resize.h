// What resampling by fixed sizes and by run-time ones share.
#pragma once

#include <optional>
#include <vector>

#include "whet/graph/operators.h"

namespace whet {

/// A scale is itself rounded, so ONNX Runtime takes a place this close to a tie for the tie.
inline constexpr double tie_tolerance = 1e-6;

/// For each of the samples that a result mixes, a list along the result's axis.
struct Tap {
  Value sources;
  Value weights;
};

/// What happens to one axis.
struct VaryingScaling {
  Size input;
  Size output;
  std::optional<float> scale;  ///< If the call gives it.

  bool is_fixed() const { return input.is_fixed() && output.is_fixed(); }
  bool changes() const { return input != output || scale.value_or(1) != 1; }
};

/// Whether the call is one of the three forms of TFLite's kernel, whose floats then define it.
bool is_tflite_nearest(const Call& call);

/// For each index of the result, the one that it reads.
Value nearest_sources(Graph& graph, const Call& call, const VaryingScaling& scaling);
std::vector<Tap> taps_at_run_time(Graph& graph, const Call& call, const VaryingScaling& scaling);

}  // namespace whet
