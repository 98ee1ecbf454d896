// Filling the caches in a GPU's shared memory.
#pragma once

#include <functional>
#include <vector>

#include "context.h"

namespace whet::lowering {

/// Orders the filling of one loop's shared caches among barriers. For a loop that has none, it
/// emits nothing.
class Staging {
 public:
  using Fill = std::function<void(const Nest&)>;

  Staging(const Context& context, const Loop& loop, Fill fill);

  void before_loop();
  void begin_iteration();

 private:
  /// As one batch of copies. `iteration` is resolved, and may be past the loop's end.
  void fill_for(const Index& iteration);

  Frame& frame_;
  ir::Builder& builder_;
  const Loop& loop_;
  int lead_;  ///< By how many iterations the filling of a cache is ahead of its use.
  std::vector<const Nest*> caches_;
  Fill fill_;
};

/// If the nest is a shared cache, copies its lanes without passing them through registers. They
/// must be moved as they are, and lie in an aligned row. Returns whether it could.
bool copy_in_background(const Context& context, const Nest& nest, const Lanes& lanes);

}  // namespace whet::lowering
