#include "whet/schedule/handles.h"

#include <algorithm>

#include "whet/support/error.h"

namespace whet {

Loops joined(std::initializer_list<Loops> lists) {
  Loops all;
  for (const Loops& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

Loops reversed(const Loops& loops) {
  return {loops.rbegin(), loops.rend()};
}

Loops without(Loops loops, const Loops& others) {
  std::erase_if(loops,
                [&](const LoopHandle& loop) { return std::ranges::count(others, loop) > 0; });
  return loops;
}

const StageHandle& stage_of(const Loops& loops) {
  ensure(!loops.empty(), "an empty list of loops has no stage");
  const StageHandle& stage = loops.front().stage;
  ensure(std::ranges::count(loops, stage, &LoopHandle::stage) == std::ssize(loops),
         "a primitive was given the loops of several stages");
  return stage;
}

StageHandle cache_of(const StageHandle& reader, const TensorHandle& tensor) {
  return {reader.name + "." + tensor.name};
}

WinogradStages winograd_stages_of(const StageHandle& stage) {
  const auto part = [](const StageHandle& own) -> WinogradStages::Part {
    return {own, {own, "ty"}, {own, "tx"}, {own, "y"}, {own, "x"}};
  };
  return {.input = part({stage.name + ".input"}),
          .products = part(stage),
          .output = part({stage.name + ".output"}),
          .weights = {stage.name + ".weights"}};
}

}  // namespace whet
