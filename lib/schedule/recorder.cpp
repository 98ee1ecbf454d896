#include "whet/schedule/recorder.h"

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {

std::vector<StageHandle> TraceRecorder::stages() const {
  std::vector<StageHandle> handles;
  for (const Nest& nest : schedule_.nests) {
    handles.push_back({nest.name});
  }
  return handles;
}

Loops TraceRecorder::loops_of(const StageHandle& stage) const {
  Loops handles;
  for (const Loop& loop : nest_of(stage).loops) {
    handles.push_back({stage, loop.name});
  }
  return handles;
}

Number TraceRecorder::decide(const DecisionHandle& decision, int64_t value) {
  if (!trace_.decisions.emplace(decision.name, value).second) {
    throw InternalError("'{}' is decided twice", decision.name);
  }
  return {value, decision};
}

bool TraceRecorder::attempt(const std::function<void()>& calls) {
  Schedule before = schedule_;
  const size_t recorded = trace_.instructions.size();
  try {
    calls();
    return true;
  } catch (const UserError&) {
    schedule_ = std::move(before);
    trace_.instructions.resize(recorded);
    return false;
  }
}

bool TraceRecorder::allows(const std::function<void(TraceRecorder&)>& calls) const {
  TraceRecorder copy = *this;
  try {
    calls(copy);
    return true;
  } catch (const UserError&) {
    return false;
  }
}

TraceRecorder::Words::Words(const Loops& loops) {
  for (const LoopHandle& loop : loops) {
    list.push_back(loop.name);
  }
}

TraceRecorder::Words::Words(const Number& number)
    : list{number.decision ? "$" + number.decision->name : std::to_string(number.value)} {}

void TraceRecorder::record(std::initializer_list<Words> parts) {
  Instruction instruction;
  for (const Words& part : parts) {
    instruction.words.insert(instruction.words.end(), part.list.begin(), part.list.end());
  }
  in_context(join(instruction.words, " "),
             [&] { apply(schedule_, instruction, trace_.decisions); });
  trace_.instructions.push_back(std::move(instruction));
}

void TraceRecorder::record_on(const char* primitive, const Loops& loops) {
  if (!loops.empty()) {
    record({primitive, stage_of(loops), loops});
  }
}

void TraceRecorder::bind(const char* level, const Loops& loops) {
  if (!loops.empty()) {
    record({"bind", stage_of(loops), level, loops});
  }
}

}  // namespace whet
