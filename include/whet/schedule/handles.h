// What the caller of a primitive holds on to. A handle is a name in a trace with a type of its own,
// so it outlives every change to the schedule. Names are compared and printed, never taken apart.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace whet {

struct StageHandle {
  std::string name;

  bool operator==(const StageHandle&) const = default;
};

/// After a split or a fusion, it stands for the loop that has taken over its name.
struct LoopHandle {
  StageHandle stage;
  std::string name;

  bool operator==(const LoopHandle&) const = default;
};

struct TensorHandle {
  std::string name;

  bool operator==(const TensorHandle&) const = default;
};

struct DecisionHandle {
  std::string name;

  bool operator==(const DecisionHandle&) const = default;
};

/// An argument of a primitive. If it was decided, the trace refers to the decision for its value.
struct Number {
  int64_t value = 0;
  std::optional<DecisionHandle> decision;

  Number(int64_t fixed) : value(fixed) {}
  Number(int64_t decided, DecisionHandle source) : value(decided), decision(std::move(source)) {}
};

/// The stage with the heaviest reduction, or else the last.
inline const StageHandle anchor_stage{"anchor"};
/// The one elementwise stage after the anchor, if the workload has it.
inline const StageHandle epilogue_stage{"epilogue"};

using Loops = std::vector<LoopHandle>;

Loops joined(std::initializer_list<Loops> lists);
Loops reversed(const Loops& loops);
/// Those of `loops` that are not among the `others`, in their order.
Loops without(Loops loops, const Loops& others);
/// Of loops that must be at least one, and all of one stage.
const StageHandle& stage_of(const Loops& loops);

/// The stage that `cache_read` adds.
StageHandle cache_of(const StageHandle& reader, const TensorHandle& tensor);

/// Along each side of the window that `winograd` takes.
inline constexpr int64_t window_taps = 3;

/// What `winograd` makes of a stage.
struct WinogradStages {
  struct Part {
    StageHandle stage;
    LoopHandle tile_y;  ///< Over the tiles.
    LoopHandle tile_x;
    LoopHandle y;  ///< Within a tile.
    LoopHandle x;
  };

  Part input;
  Part products;
  Part output;
  TensorHandle weights;
};

WinogradStages winograd_stages_of(const StageHandle& stage);

}  // namespace whet
