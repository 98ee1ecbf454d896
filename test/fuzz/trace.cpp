// Traces, which come from strangers' logs: parsing, replay on several workloads, and lowering.
#include "whet/schedule/trace.h"

#include "fuzz.h"
#include "whet/frontend/model.h"
#include "whet/graph/tasks.h"
#include "whet/lower/lower.h"
#include "whet/support/error.h"

void whet::fuzz(std::string_view input) {
  static const std::vector<Task> tasks =
      extract_tasks(read_model(WHET_SOURCE_DIR "/test/fuzz/seeds/json/layers.json"));
  static const Target target = parse_target("intel-cascade-lake", 2);

  const Trace trace = parse_trace(input);
  const std::string text = to_string(trace);
  ensure(to_string(parse_trace(text)) == text, "the printed trace is another one");
  for (const Task& task : tasks) {
    try {
      lower(replay(trace, task.workload), task.constants, target);
    } catch (const UserError&) {
      continue;  // It may suit the next.
    }
  }
}
