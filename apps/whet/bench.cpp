#include <algorithm>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "results.h"
#include "setting.h"
#include "whet/deploy/runs.h"
#include "whet/report/baseline.h"
#include "whet/report/regression.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet::cli {
namespace {

constexpr double default_max_regression = 0.05;

struct Result {
  Benchmark benchmark;  ///< The last, if there were several.
  WorkerInfo machine;
  std::optional<Baseline> baseline;
  Judgement judgement;  ///< If there is a baseline.
  double limit = 0;
};

/// What a board counts. Empty for a machine that tells the time.
std::string unit_of(const WorkerInfo& machine) {
  switch (machine.counts) {
    case Counted::Cycles: return "cycles";
    case Counted::Instructions: return "instructions";
    default: return "";
  }
}

int64_t count_in(double us, const WorkerInfo& machine) {
  return std::llround(us * machine.counts_per_us);
}

/// Those that --at names.
std::vector<Shape> runs_of(const Model& model, const Options& options) {
  std::vector<Shape> runs;
  for (std::map<std::string, int64_t> values : options.runs) {
    Shape& run = runs.emplace_back();
    for (const SizeVariable& size : model.sizes.given()) {
      const auto given = values.extract(size.name);
      if (!given) {
        throw UserError("--at gives no value for '{}'", size.name);
      }
      run.push_back(given.mapped());
    }
    if (!values.empty()) {
      throw UserError("--at names '{0}', which has no range\n  give it one with --dim {0}=MIN..MAX",
                      values.begin()->first);
    }
    model.sizes.require_allowed(run);
    run = model.sizes.settled(run);
  }
  return runs;
}

Json json_of(const Shape& run, const Model& model) {
  Json sizes = Json::object();
  for (const SizeVariable& size : model.sizes.given()) {
    sizes[size.name] = run[size.number];
  }
  return sizes;
}

Json json_of(const Model& model, const Result& result) {
  const Benchmark& benchmark = result.benchmark;
  const Limits& limits = benchmark.limits;
  const auto add_count = [&](Json& object, double us) {
    if (const std::string unit = unit_of(result.machine); !unit.empty()) {
      object[unit] = count_in(us, result.machine);
    }
  };
  Json tasks = Json::array();
  for (size_t i = 0; i < model.tasks.size(); ++i) {
    if (!model.tasks[i].is_for(benchmark.run)) {
      continue;
    }
    tasks.push_back({{"name", model.tasks[i].name},
                     {"us", benchmark.tasks[i].us},
                     {"floor_us", benchmark.tasks[i].floor_us},
                     {"match", to_string(benchmark.tasks[i].selection.candidate.match)}});
    add_count(tasks.back(), benchmark.tasks[i].us);
  }
  Json object{{"median_us", benchmark.whole.median_us},
              {"min_us", benchmark.whole.min_us},
              {"floor_us", result.benchmark.sum_of(&Benchmark::Row::floor_us)},
              {"emulated", result.machine.emulated},
              {"limits",
               {{"float_gops", limits.float_gops},
                {"integer_gops", limits.integer_gops},
                {"cache_gbps", limits.cache_gbps},
                {"weights_gbps", limits.weights_gbps}}},
              {"tasks", tasks}};
  add_count(object, benchmark.whole.median_us);
  for (const auto& [name, routine, us] : benchmark.routines) {
    object["routines"].push_back({{"name", name}, {"routine", routine}, {"us", us}});
  }
  for (const auto& [run, whole] : benchmark.curve) {
    object["sizes"] = json_of(benchmark.run, model);
    object["curve"].push_back(
        {{"sizes", json_of(run, model)}, {"median_us", whole.median_us}, {"min_us", whole.min_us}});
  }
  if (result.baseline) {
    object["regression"] = {{"verdict", to_string(result.judgement.verdict)},
                            {"ratio", result.judgement.ratio},
                            {"noise", result.judgement.noise},
                            {"limit", result.limit},
                            {"measurements", result.judgement.measurements}};
  }
  return object;
}

Summary summary_of(const Model& model, const Result& result, const Options& options) {
  const std::vector<TaskGroup> rows =
      benchmark_rows(model, result.benchmark,
                     options.sum ? std::optional(options.equality) : std::nullopt, options.sort);
  const Standing& whole = result.benchmark.whole;
  const Limits& limits = result.benchmark.limits;
  Summary summary{
      benchmark_table(model, result.benchmark, rows, result.baseline.value_or(Baseline()).task_us),
      {fmt::format("whole model{}: {} median, {} at best{}",
                   model.sizes.varies() ? " at " + model.sizes.text_of(result.benchmark.run) : "",
                   format_latency(whole.median_us), format_latency(whole.min_us),
                   result.machine.emulated ? ", under emulation" : ""),
       fmt::format("floor: {}, at {} GOP/s in float, {} in int8, and {} GB/s of weights",
                   format_latency(result.benchmark.sum_of(&Benchmark::Row::floor_us)),
                   format_number(limits.float_gops), format_number(limits.integer_gops),
                   format_number(limits.weights_gbps))}};
  if (const std::string unit = unit_of(result.machine); !unit.empty()) {
    summary.lines.push_back(fmt::format("{}: {}, at {:g} for each microsecond above", unit,
                                        count_in(whole.median_us, result.machine),
                                        result.machine.counts_per_us));
  }
  if (std::ranges::any_of(rows, [&](const TaskGroup& row) {
        return is_under_floor(model, result.benchmark, row);
      })) {
    summary.lines.emplace_back("*: under its floor, because it skips work");
  }
  if (result.baseline) {
    summary.lines.push_back(describe(result.judgement, result.limit));
  }
  if (model.sizes.varies()) {
    summary.further = curve_table(model, result.benchmark);
  }
  return summary;
}

Status status_of(const Result& result) {
  if (result.judgement.verdict == Judgement::Verdict::Slower) {
    log::write(log::Level::Error,
               fmt::format("the model is slower than the baseline by more than {:g}%",
                           100 * result.limit));
    return Status::GateFailed;
  }
  if (result.judgement.verdict == Judgement::Verdict::Unclear) {
    log::warning(
        "the model may be slower, but the machine is too noisy to tell\n  try a longer --time");
  }
  return Status::Done;
}

}  // namespace

Status run_bench(const Options& options) {
  if (options.max_regression && !options.baseline) {
    throw UserError("--max-regression needs --baseline\n  'whet bench MODEL --json' makes one");
  }
  std::vector<Worker> workers = start_workers(machines_of(options));
  Worker& worker = workers.front();
  const Setting setting(options, workers);
  const std::vector<Shape> runs = runs_of(setting.model, options);
  const Conditions conditions =
      conditions_of(setting.model, runs.empty() ? middle_run(setting.model) : runs.front(),
                    worker.info(), setting.target.threads);
  Result result{.machine = worker.info(),
                .limit = options.max_regression.value_or(default_max_regression)};
  if (options.baseline) {
    result.baseline = read_baseline(*options.baseline, conditions);
  }
  Results results(options);

  const auto measure = [&] {
    result.benchmark = bench_model(setting.model, setting.source(), worker,
                                   options.time.value_or(Seconds(1)), runs);
    return result.benchmark.whole;
  };
  const Standing first = measure();
  if (result.baseline) {
    result.judgement = judge(result.baseline->whole, first, result.limit, [&] {
      log::note("{} against a baseline of {}; measuring again",
                format_latency(result.benchmark.whole.median_us),
                format_latency(result.baseline->whole.median_us));
      return measure();
    });
  }
  Json object = json_of(setting.model, result);
  object.update({{"machine", conditions.machine}, {"structure", conditions.structure}});
  results.give(
      fmt::format("whet bench: {} on {}", options.models.front().string(), conditions.machine),
      summary_of(setting.model, result, options), object);
  return status_of(result);
}

}  // namespace whet::cli
