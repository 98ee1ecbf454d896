// Inputs to try a model on, when the user gives none.
#pragma once

#include <vector>

#include "whet/plan/model.h"
#include "whet/support/deadline.h"

namespace whet {

using Inputs = std::vector<Tensor>;

/// Sets of inputs to choose from for one run.
struct Samples {
  Shape run;
  std::vector<Inputs> sets;
  std::vector<Tensor> state;  ///< Empty for a first call.
};

/// For each of runs_to_check(), with seeded state; and for a first call, if there is state.
std::vector<Samples> samples_to_check(const Model& model);

/// Seeded as timing_inputs() are.
std::vector<Tensor> sample_state(const Model& model, const Shape& run);

/// Seeded sets, each tamer than the one before. The first has floats of both signs and indices all
/// over their tables. It shows the most, unless it makes NaNs or an index that is out of range.
std::vector<Inputs> sample_inputs(const Model& model, const Shape& run = {}, uint64_t seed = 0);

/// Seeded, and valid for any model: wide integers are 0, the one index that every table has.
Inputs timing_inputs(const Model& model, const Shape& run, const Deadline& deadline = {});

bool has_nan(const Tensor& tensor);

}  // namespace whet
