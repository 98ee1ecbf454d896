#include "whet/deploy/limits.h"

#include <algorithm>

#include "whet/search/problem.h"
#include "whet/search/space.h"

namespace whet {
namespace {

constexpr Seconds probe_time{0.1};
/// Well past any cache.
constexpr int64_t largest_probe = int64_t{128} << 20;

/// A matrix product with constant weights, whose shape decides what it is bound by.
double probe_us(DType type, int64_t rows, int64_t columns, int64_t depth, const Target& target,
                Worker& worker) {
  Random random(0);
  Graph graph;
  const Value left = graph.input("x", {type, {rows, depth}});
  const Value right = graph.constant(random_tensor({type, {depth, columns}}, random, 0));
  const DType sum = type == DType::F32 ? type : DType::I32;
  graph.output(
      "y",
      graph.reduce({rows, columns}, {depth}, Reducer::Sum, [&](const Indices& i, const Indices& r) {
        return cast(sum, left({i[0], r[0]})) * cast(sum, right({r[0], i[1]}));
      }));
  const Task task = extract_tasks(graph).front();
  const Program program = compile_task(task, propose(task.workload, target).schedule, target);
  const Problem problem{{random_tensor(left.type, random, 0)}, {task.workload.output_type()}};
  return worker.race(problem, {&program, 1}, probe_time).front().min_us;
}

}  // namespace

Limits measure_limits(const Model& model, const Target& target, Worker& worker) {
  const int64_t units = target.is_gpu() ? 2 * worker.info().cores : target.threads;
  const auto gops = [&](DType type) {
    const int64_t rows = 120 * units;
    const int64_t depth = 1024 / size_of(type);
    return 2e-3 * static_cast<double>(rows * 192 * depth) /
           probe_us(type, rows, 192, depth, target, worker);
  };
  const auto gbps = [&](int64_t bytes) {
    const int64_t columns = 64 * units;
    const int64_t depth = std::clamp<int64_t>(bytes, 16384, largest_probe) / (4 * columns) + 1;
    return 4e-3 * static_cast<double>(columns * depth) /
           probe_us(DType::F32, 1, columns, depth, target, worker);
  };
  int64_t weights = 0;
  for (const Task& task : model.tasks) {
    weights += constant_bytes(task);
  }
  return {gops(DType::F32), gops(DType::I8), gbps(resources_of(target).l2_bytes / 4),
          gbps(weights)};
}

int64_t traffic_of(const Task& task) {
  int64_t bytes = task.workload.output_type().bytes();
  for (const Parameter& parameter : task.workload.parameters) {
    bytes += parameter.type.bytes();
  }
  return bytes;
}

double floor_us(const Task& task, const Limits& limits) {
  const Workload& workload = task.workload;
  const bool is_float = workload.stages[workload.anchor()].body->type == DType::F32;
  // A table is read only where it is indexed, which is at most once for each point.
  const double weights = std::min(static_cast<double>(constant_bytes(task)),
                                  4 * workload.stages[workload.anchor()].points());
  const auto others = static_cast<double>(traffic_of(task) - constant_bytes(task));
  return 1e-3 *
         std::max(workload.operations() / (is_float ? limits.float_gops : limits.integer_gops),
                  (weights / limits.weights_gbps) + (others / limits.cache_gbps));
}

}  // namespace whet
