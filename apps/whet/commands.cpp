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
       {{model, AtLeastOnce}, {db, Once}, {time}, {trials}, {seed}, {task, Any}, {shard},
        {strategy}, {top}, {markdown}, {runner, Any}, {target}, {threads}, {equality}, {dim, Any},
        {shape, Any}, {state, Any}, {max_size}, {max_workspace}}},
      {"tasks", "List a model's tasks, and the records they would get",
       "whet tasks kws.tflite --db kws.jsonl", run_tasks,
       {{model, Once}, {db, Any}, {plan}, {target}, {threads}, {equality}, {dim, Any},
        {shape, Any}, {state, Any},
        {max_size}, {max_workspace}}},
      {"compile", "Write a model as a native library with a C header",
       "whet compile kws.tflite --db kws.jsonl -o kws.so --require-tuned", run_compile,
       {{model, Once}, {db, Any}, {output, Once}, {require_tuned}, {no_check}, {runner, Any},
        {target, Any}, {threads}, {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size},
        {max_workspace}}},
      {"check", "Hold a compiled model to the reference, or to expected outputs",
       "whet check kws.tflite --library kws.so --input clip.npy --expect scores.npy", run_check,
       {{model, Once}, {db, Any}, {library}, {input, Any}, {expect, Any}, {tolerance}, {runner},
        {target}, {threads}, {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size},
        {max_workspace}}},
      {"run", "Compile a model and run it on .npy files",
       "whet run kws.tflite --db kws.jsonl --input clip.npy --output-dir out", run_run,
       {{model, Once}, {db, Any}, {input, Any}, {output_dir, Once}, {runner}, {target}, {threads},
        {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size}, {max_workspace}}},
      {"bench", "Time a model, and each task inside it",
       "whet bench kws.tflite --db kws.jsonl", run_bench,
       {{model, Once}, {db, Any}, {duration}, {at, Any}, {baseline}, {max_regression}, {sum},
        {sort}, {markdown}, {runner}, {target}, {threads}, {equality}, {dim, Any}, {shape, Any},
        {state, Any}, {max_size}, {max_workspace}}},
      {"report", "Write an HTML page on what tuning gained, and where",
       "whet report kws.tflite --db kws.jsonl -o kws.html", run_report,
       {{model, Once}, {db, AtLeastOnce}, {output, Once}, {log_only}, {duration}, {runner},
        {target}, {threads}, {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size},
        {max_workspace}}},
      {"replay", "Check and time a task's trace, or print its code",
       "whet replay kws.tflite --task conv_0 --db kws.jsonl --emit trace", run_replay,
       {{model, Once}, {task, Once}, {trace}, {db, Any}, {emit}, {runner}, {target}, {threads},
        {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size}, {max_workspace}}},
      {"query", "List the records in tuning logs",
       "whet query kws.tflite --db kws.jsonl --target host --top 1", run_query,
       {{model}, {db, AtLeastOnce}, {workload}, {task, Any}, {top}, {failed}, {summary}, {target},
        {threads}, {equality}, {dim, Any}, {shape, Any}, {state, Any}, {max_size},
        {max_workspace}}},
      {"merge", "Write the union of tuning logs",
       "whet merge laptop.jsonl board.jsonl -o all.jsonl --top 5", run_merge,
       {{log, AtLeastOnce}, {output, Once}, {top}, {equality}}},
      {"targets", "Show the host and presets, or what a target means",
       "whet targets --target 'llvm -mcpu=haswell'", run_targets,
       {{target}, {threads}}},
      {"generate", "Print a shell's completions, or the man page",
       "whet generate bash -o whet.bash", run_generate,
       {{kind, Once}, {output}}},
  };
  // clang-format on
  return table;
}

}  // namespace whet::cli
