// The three ways of timing. A machine's clock rate wanders and its neighbours come and go, so
// kernels are only ever compared with others that ran in alternation with them.
#pragma once

#include "backend.h"

namespace whet::worker {

/// Checks the first kernel, and times it against the second if there is one.
Timing trial(const Backend& backend, LoadedJob job, const protocol::Job& settings);

protocol::Standings race(const Backend& backend, const LoadedJob& job, double duration_us);

protocol::Steps profile(const Backend& backend, const LoadedJob& job, double duration_us);

}  // namespace whet::worker
