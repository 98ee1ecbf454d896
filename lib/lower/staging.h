// Filling the caches in a GPU's shared memory.
#pragma once

#include <functional>
#include <vector>

#include "frame.h"
#include "memory.h"

namespace whet {

/// Orders the filling of one loop's shared caches among barriers. A pipelined loop needs one in
/// each iteration: it shows both that this iteration's caches are full, and that the last one's are
/// free.
class Staging {
 public:
  using Fill = std::function<void(const Nest&)>;

  Staging(Frame& frame, const Schedule& schedule, const Loop& loop, Fill fill)
      : frame_(frame), loop_(loop), caches_(schedule.shared_caches(loop)), fill_(std::move(fill)) {}

  void before_loop();
  void begin_iteration();

 private:
  /// As one batch. `iteration` is resolved, and may be past the loop's end.
  void fill_for(const Index& iteration);

  Frame& frame_;
  const Loop& loop_;
  std::vector<const Nest*> caches_;
  Fill fill_;
};

/// Copies the lanes of a shared cache without passing them through registers, if they are moved as
/// they are and lie in an aligned row. Returns whether it could.
bool copy_in_background(Frame& frame, Memory& memory, const Nest& cache, const Lanes& lanes);

}  // namespace whet
