#pragma once

#include <vector>

#include "context.h"

namespace whet::lowering {

/// Carries out `prefetch` and `stream`, for a nest whose constants are packed.
class Prefetcher {
 public:
  Prefetcher(const Context& context, const Nest& nest);

  /// Fetches the lines that are due at the top of a loop's body.
  void begin_iteration(const Loop& loop) const;

 private:
  struct Line {
    VarId loop{};
    TensorId tensor{};
    Index bytes;
  };

  void fetch_weights(const Loop& loop);
  void fetch_inputs_and_output(const Loop& loop);
  void fetch_ahead(const Loop& loop, const Access& access);

  const Context& context_;
  const Nest& nest_;
  std::vector<Line> lines_;
};

}  // namespace whet::lowering
