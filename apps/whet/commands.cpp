#include "commands.h"

namespace whet::cli {

const std::vector<Command>& commands() {
  using namespace flags;
  using enum Times;
  // clang-format off
  static const std::vector<Command> table{
      {"query", "List the records in tuning logs",
       "whet query kws.tflite --db kws.jsonl --target host --top 1", run_query,
       {{model}, {db, AtLeastOnce}, {workload}, {task, Any}, {top}, {failed}, {summary},
        {target}, {threads}, {equality}, {dim, Any}, {shape, Any}}},
      {"merge", "Write the union of tuning logs",
       "whet merge laptop.jsonl board.jsonl -o all.jsonl --top 5", run_merge,
       {{log, AtLeastOnce}, {output, Once}, {top}, {equality}}},
      {"targets", "Show the host and the presets, or what a target means",
       "whet targets --target 'llvm -mcpu=haswell'", run_targets,
       {{target}, {threads}}},
  };
  // clang-format on
  return table;
}

}  // namespace whet::cli
