// One call of a whole model, as a worker is asked for it and answers.
#pragma once

#include "whet/deploy/port_files.h"
#include "whet/measure/worker.h"

namespace whet {

/// Its outputs are the model's, with room for their largest where that depends on data; and then
/// the sizes and the state, if there are any.
Problem problem_with(const Model& model, Arguments arguments);

/// The outputs at their actual sizes, and the state, from a run of that problem that is Done.
/// Throws WrongCode if it reports sizes that cannot be.
CallResult call_result_of(const Model& model, const Shape& run, const RunResult& result);

/// Audits one call of a compiled model. Without any state in the arguments, that is reset first.
RunOutcome audit_call(Program library, const Model& model, const Arguments& arguments,
                      Worker& worker, std::vector<Excerpt> excerpts = {});

}  // namespace whet
