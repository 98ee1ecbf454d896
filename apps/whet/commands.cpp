#include "commands.h"

namespace whet::cli {

const std::vector<Command>& commands() {
  using namespace flags;
  using enum Times;
  using flags::time;
  // clang-format off
  static const std::vector<Command> table{
      {"tune", "Search for fast schedules, and append them to a log",
       "whet tune kws.tflite --db kws.jsonl --time 60s", run_tune,
       {{model, Once}, {db, Once}, {time}, {trials}, {seed}, {task, Any}, {shard}, {strategy},
        {runner}, {target}, {threads}, {equality}, {dim, Any}, {shape, Any}}},
      {"tasks", "List a model's tasks, and the records that they would get",
       "whet tasks kws.tflite --db kws.jsonl", run_tasks,
       {{model, Once}, {db, Any}, {target}, {threads}, {equality}, {dim, Any}, {shape, Any}}},
      {"compile", "Write a model as a native library with a C header",
       "whet compile kws.tflite --db kws.jsonl -o kws.so --require-tuned", run_compile,
       {{model, Once}, {db, Any}, {output, Once}, {require_tuned}, {target}, {threads},
        {equality}, {dim, Any}, {shape, Any}}},
      {"run", "Compile a model and run it on .npy files",
       "whet run kws.tflite --db kws.jsonl --input clip.npy --output-dir out", run_run,
       {{model, Once}, {db, Any}, {input, Any}, {output_dir, Once}, {runner}, {target}, {threads},
        {equality}, {dim, Any}, {shape, Any}}},
      {"bench", "Time a model, and each task inside it",
       "whet bench kws.tflite --db kws.jsonl", run_bench,
       {{model, Once}, {db, Any}, {time}, {runner}, {target}, {threads}, {equality}, {dim, Any},
        {shape, Any}}},
      {"replay", "Check and time one task's trace, or print what it becomes",
       "whet replay kws.tflite --task conv_0 --db kws.jsonl --emit trace", run_replay,
       {{model, Once}, {task, Once}, {trace}, {db, Any}, {emit}, {runner}, {target}, {threads},
        {equality}, {dim, Any}, {shape, Any}}},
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
