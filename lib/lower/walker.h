#pragma once

#include <functional>
#include <span>
#include <vector>

#include "frame.h"
#include "memory.h"
#include "segments.h"

namespace whet {

/// Opens the loops of one nest: unrolled, peeled, or shared among threads.
class Walker {
 public:
  using Body = std::function<void()>;
  /// Given a lane for each iteration of a loop, says which of them are needed.
  using Filter = std::function<ir::Value(const Lanes&)>;

  Walker(Frame& frame, Memory& memory, const Nest& nest);

  /// Emits `body` for the loop's iterations, with the frame bound to them. `carried` passes from
  /// one to the next. The body of a loop of lanes, blocks or threads is emitted once, as it is.
  void iterate(const Loop& loop, std::span<ir::Value> carried, const Body& body,
               const Filter& filter = {});
  /// The same for several loops, one inside the other, with nothing carried.
  void iterate(std::span<const Loop> loops, const Body& body);
  /// Gives each thread an equal run of the iterations of the nest's parallel loops.
  void fork(int threads, const Body& body);

 private:
  std::vector<Segment> segments(const Loop& loop) const;
  void bind(const Loop& loop, const Segment& segment, ir::Value counter, const Body& body);
  ir::Value wanted_in(const Loop& loop, const Segment& segment, const Filter& filter);

  Frame& frame_;
  ir::Builder& builder_;
  Memory& memory_;
  const Nest& nest_;
  std::vector<Bound> padding_;              ///< Where the nest's loads are inside their tensors.
  std::map<VarId, ir::Value> coordinates_;  ///< Of the parallel loops.
};

}  // namespace whet
