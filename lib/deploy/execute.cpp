#include "whet/deploy/execute.h"

#include <tbb/parallel_invoke.h>

#include "samples.h"
#include "whet/measure/machines.h"
#include "whet/support/error.h"
#include "whet/support/mapping.h"
#include "whet/support/npy.h"

namespace whet {
namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// `kind` is "input" or "output", and `flag` is how the user names the files.
std::vector<Tensor> read_ports(std::span<const Model::Port> ports, std::string_view kind,
                               std::span<const std::filesystem::path> files,
                               std::string_view flag) {
  if (files.size() != ports.size()) {
    std::string wanted;
    for (const Model::Port& port : ports) {
      wanted += fmt::format("\n  '{}': {}", port.name, to_string(port.type));
    }
    throw UserError("{} is given {} times, but the model takes {}{}", flag, files.size(),
                    ports.size(), wanted);
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < files.size(); ++i) {
    const Model::Port& port = ports[i];
    in_context(fmt::format("{} '{}'", kind, port.name), [&] {
      const Tensor tensor = read_npy(files[i], port.type.dtype);
      if (without_ones(tensor.shape()) != without_ones(port.type.shape)) {
        throw UserError("{} has the shape {}, but the model takes {}", files[i].string(),
                        to_string(tensor.shape()), to_string(port.type.shape));
      }
      tensors.push_back(tensor.reshaped(port.type.shape));
    });
  }
  return tensors;
}

}  // namespace

std::vector<Tensor> read_inputs(const Model& model, std::span<const std::filesystem::path> files) {
  return read_ports(model.inputs, "input", files, "--input");
}

std::vector<Tensor> read_expected(const Model& model,
                                  std::span<const std::filesystem::path> files) {
  return read_ports(model.outputs, "output", files, "--expect");
}

Problem problem_with(const Model& model, std::vector<Tensor> inputs) {
  Problem problem{std::move(inputs)};
  for (const Model::Port& port : model.outputs) {
    problem.outputs.push_back(port.type);
  }
  return problem;
}

UserError bad_index_error() {
  return UserError("an input holds an index that is outside the table it selects from");
}

std::vector<Tensor> run_model(const Model& model, const Source& source, Worker& worker,
                              std::vector<Tensor> inputs) {
  require_runnable(source.target, worker.info());
  const Program program =
      compile_program(module_of(build_model(model, source).plan), source.target);
  RunResult result = worker.run(problem_with(model, std::move(inputs)), program);
  require_unchanged_mappings();
  if (result.status != Status::Done) {
    throw bad_index_error();
  }
  return std::move(result.outputs);
}

double Benchmark::sum_of(double Row::* time) const {
  double sum = 0;
  for (const Row& row : tasks) {
    sum += row.*time;
  }
  return sum;
}

Benchmark bench_model(const Model& model, const Source& source, Worker& worker, Seconds duration) {
  require_runnable(source.target, worker.info());
  const Build build = build_model(model, source);
  const Module module = module_of(build.plan);
  Program plain;
  Program profiled;
  tbb::parallel_invoke(
      [&] { plain = compile_program(module, source.target); },
      [&] { profiled = compile_program(module, source.target, Profiling::MarkCalls); });
  const Problem problem = problem_with(model, timing_inputs(model));
  Benchmark benchmark{worker.race(problem, {&plain, 1}, duration / 2).front()};
  const std::vector<double> step_us = worker.profile(problem, profiled, duration / 2);
  benchmark.limits = measure_limits(model, source.target, worker);

  const Model& compiled = build.variant->model;
  const std::vector<Writers> writers = writers_of(compiled, build.plan.outline);
  const std::vector<size_t> places = build.variant->places_of_origins();
  std::vector<Selection> selections = by_task(build);
  for (size_t i = 0; i < model.tasks.size(); ++i) {
    Benchmark::Row& row = benchmark.tasks.emplace_back(Benchmark::Row{std::move(selections[i])});
    const std::optional<size_t> step = writers[places[i]].own;
    if (step && compiled.tasks[places[i]].origins.front() == i) {
      row.us = step_us.at(*step);
      row.floor_us = floor_us(model.tasks[i], benchmark.limits);
    }
  }
  return benchmark;
}

}  // namespace whet
