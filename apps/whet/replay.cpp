#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "setting.h"
#include "whet/deploy/choices.h"
#include "whet/lower/print.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/search/problem.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"

namespace whet::cli {
namespace {

constexpr uint64_t largest_trace_file = 1 << 20;

/// The task as the model has it. One that gets no kernel there is taken by itself.
Assignment assignment_of(const Setting& setting, const Options& options) {
  const Variant variant = variant_of(setting.model, setting.source());
  const Task task = select_tasks(all_tasks(setting.model, variant), options.tasks).front();
  for (Assignment& each : outline_of(variant.model, capabilities_of(setting.target)).assignments) {
    if (each.task.name == task.name) {
      return std::move(each);
    }
  }
  const Task& compiled = variant.model.tasks[variant.places_of_origins()[task.origins.front()]];
  log::note("{} has no kernel in the model, where {}", task.name,
            compiled.name == task.name ? "its parts are written in place"
                                       : compiled.name + " takes its place");
  return alone(task);
}

Trace trace_of(const Assignment& assignment, const Setting& setting, const Options& options) {
  if (options.trace && !options.logs.empty()) {
    throw UserError("--trace and --db each name a trace\n  give one of them");
  }
  if (options.trace) {
    const std::string text = read_file(*options.trace, largest_trace_file);
    return in_context(options.trace->string(), [&] { return parse_trace(text); });
  }
  const Selection selection = select_schedule(assignment, setting.model, setting.source());
  if (!options.logs.empty()) {
    log::note("{}: {}", assignment.task.name, describe(selection));
  }
  return selection.trace;
}

std::string form_of(const std::string& form, const Trace& trace, const Schedule& schedule,
                    const Module& module, const Target& target) {
  if (form == "trace") {
    return to_string(trace);
  }
  if (form == "loops") {
    return to_string(schedule);
  }
  if (form == "ir") {
    return ir::to_string(module.functions.front());
  }
  return form == "llvm" ? emit_llvm(module, target) : emit_assembly(module, target);
}

Status check_and_time(const Assignment& assignment, const Program& program, const Setting& setting,
                      Worker& worker, const Options& options) {
  const Task& task = assignment.task;
  require_runnable(setting.target, worker.info());
  const TrialResult result = worker.trial(laid_out(problem_of(task), assignment, task.typical_run),
                                          program, {.window = Seconds(0.1)});
  if (const auto* fault = std::get_if<Fault>(&result)) {
    if (options.json) {
      print_json({{"verified", false}, {"latency_us", nullptr}, {"failure", fault->message}});
    }
    throw InternalError("{} failed its check: {}", task.name, fault->message);
  }
  const double latency = std::get<Timing>(result).latency_us;
  if (options.json) {
    print_json({{"verified", true}, {"latency_us", latency}});
  } else {
    print(fmt::format("{}: verified, {}, {} GOP/s\n", task.name, format_latency(latency),
                      format_number(task.operations() / latency / 1000)));
  }
  return Status::Done;
}

}  // namespace

Status run_replay(const Options& options) {
  std::vector<Worker> workers;
  if (!options.emit || !options.runners.empty()) {
    workers = start_workers(machines_of(options));
  }
  const Setting setting(options, workers);
  const Assignment assignment = assignment_of(setting, options);
  const Task& task = assignment.task;
  const Trace trace = trace_of(assignment, setting, options);
  const std::string origin = options.trace ? options.trace->string() : task.name;
  const Schedule schedule = in_context(origin, [&] { return replay(trace, task.workload); });
  const Module module = in_context(origin, [&] {
    return module_of(lower(schedule, task.constants, setting.target, assignment.interface));
  });
  if (!options.emit) {
    return check_and_time(assignment, compile_program(module, setting.target), setting,
                          workers.front(), options);
  }
  const std::string text = form_of(*options.emit, trace, schedule, module, setting.target);
  if (options.json) {
    print_json({{*options.emit, text}});
  } else {
    print(text);
  }
  return Status::Done;
}

}  // namespace whet::cli
