#include "whet/search/tuner.h"

#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/database/lookup.h"
#include "whet/deploy/build.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

struct Lab : Machine {
  TemporaryFolder folder;
  std::vector<std::filesystem::path> logs{folder / "log.jsonl"};

  std::vector<Assignment> assignments;  ///< Of the last run.

  Progress tune(const std::vector<Task>& tasks, TuneOptions options) {
    assignments.clear();
    std::ranges::transform(tasks, std::back_inserter(assignments), alone);
    return tune_assignments(std::move(options));
  }

  Progress tune_assignments(TuneOptions options) {
    options.target = target;
    LogWriter log(logs.front());
    Database database(logs);
    Compiler compiler(target);
    return whet::tune(assignments, group_tasks(assignments, options.equality),
                      {compiler, {&worker, 1}, database, log}, options);
  }

  Record best_of(const Task& task) const {
    const Database database(logs);
    return *look_up(database, hashes_of(task.key), Equality::Structure, target).at(0).record;
  }
};

TEST_CASE_METHOD(Lab, "However few the trials, the verdict is never behind the default") {
  const Task task = task_of(dense(12, 20, 36));
  const int64_t trials = GENERATE(1, 2, 8);
  const Progress progress = tune({task}, {.trials = trials});
  CHECK(progress.trials == trials);
  CHECK(progress.tasks[0].best_us <= progress.tasks[0].default_us);

  const Record verdict = best_of(task);
  CHECK(verdict.confirmed);
  CHECK((verdict.ratio < 1) != (verdict.trace == to_string(propose(task.workload, target).trace)));
}

TEST_CASE_METHOD(Lab, "Runs that are each too short for all tasks reach them all") {
  const std::vector tasks{task_of(dense(48, 64, 64)), task_of(dense(12, 20, 36))};
  CHECK(tune(tasks, {.trials = 1}).tasks[0].is_measured());
  const Progress second = tune(tasks, {.trials = 1});
  CHECK(second.tasks[1].is_measured());
  CHECK_FALSE(second.tasks[0].is_measured());
}

TEST_CASE_METHOD(Lab, "A time that a busy neighbour flattered does not survive the race") {
  const Task task = task_of(dense(48, 64, 64));
  LogWriter(logs.front())
      .append(task.key, {.workload = hashes_of(task.key),
                         .target = std::make_shared<Target>(target),
                         .trace = "pad anchor i0\n",  // Scalar loops.
                         .latency_us = 0.1,
                         .ratio = 0.01});
  tune({task}, {.trials = 1});
  CHECK(best_of(task).trace == to_string(propose(task.workload, target).trace));
}

TEST_CASE_METHOD(Lab, "Whatever a trace does to its loops, a fresh reading finds its record") {
  const std::string model = description({.channels = 8, .filters = 8, .quantized = true});
  const Progress progress = tune(tasks_of(model), {.strategy = Strategy::Random, .trials = 12});
  const Database database(logs);
  const Task fresh = task_of(model);
  for (const Equality equality : {Equality::Exact, Equality::Structure, Equality::Anchor}) {
    CHECK(std::ssize(history(database, hashes_of(fresh.key), equality, target, false)) >=
          progress.trials);
  }
  const Task other = task_of(description({.channels = 8, .filters = 9, .quantized = true}));
  CHECK(look_up(database, hashes_of(other.key), Equality::Anchor, target).empty());
}

TEST_CASE("The default wins unless it is clearly beaten") {
  const Standing noisy{.ratio = 0.8, .ratio_low = 0.6, .ratio_high = 1.1};
  const Standing steady{.ratio = 0.95, .ratio_low = 0.94, .ratio_high = 0.96};
  CHECK(clear_winner(std::vector<Standing>{{}, noisy}) == 0);
  CHECK(clear_winner(std::vector<Standing>{{}, noisy, steady}) == 2);
}

TEST_CASE_METHOD(Lab, "A tiny space is exhausted") {
  const std::string model = GENERATE(unary("relu", {1}), dense(1, 1, 1), unary("relu", {0, 3}),
                                     unary("reshape", {2, 3}, R"("shape": [3, 2])"));
  const Progress progress = tune(tasks_of(model), {.trials = 1000});
  CHECK(progress.trials < 20);
  CHECK(progress.failed == 0);
}

TEST_CASE_METHOD(Lab, "A kernel is tuned in the layout that it will ship with") {
  assignments = {alone(task_of(dense(12, 20, 36, GENERATE(false, true))))};
  Assignment& part = assignments.front();
  part.interface.layouts[part.output()] = {{12, 20}, {33, 1}};
  const Progress progress = tune_assignments({.trials = 12});
  CHECK(progress.trials == 12);
  CHECK(progress.failed == 0);

  // A kernel for a dense output writes where the neighbours are.
  const Problem problem = laid_out(problem_of(part.task), part, {});
  CHECK_THAT(fault_of(part.task, problem, propose(part.task.workload, target).schedule),
             contains("another tensor's"));
}

TEST_CASE_METHOD(Lab, "With no time, nothing is measured, and the worker still serves") {
  const Progress progress = tune(tasks_of(dense(12, 20, 36)), {.time = Seconds(0)});
  CHECK(progress.trials == 0);
  CHECK_FALSE(progress.tasks.at(0).is_measured());
  CHECK(tune(tasks_of(dense(12, 20, 36)), {.trials = 1}).tasks.at(0).is_confirmed);
}

TEST_CASE_METHOD(Lab, "An observer can call the search off") {
  const auto observe = [](const Progress& progress) { return progress.trials < 2; };
  const Progress progress = tune(tasks_of(dense(24, 40, 64)), {.trials = 500, .observe = observe});
  CHECK(progress.was_called_off);
  CHECK(progress.trials < 100);
  CHECK_FALSE(progress.tasks.at(0).is_confirmed);
}

TEST_CASE("The reference, lowering and compiling each give way to a deadline") {
  const Target target = host_target();
  const Task task = task_of(dense(12, 20, 36));
  const Schedule schedule = propose(task.workload, target).schedule;
  const Deadline passed(Clock::now(), Seconds(0));
  CHECK_THROWS_AS(problem_of(task, passed), OutOfTime);
  CHECK_THROWS_AS(lower(schedule, task.constants, target, {}, largest_function, passed), OutOfTime);
  CHECK_THROWS_AS(
      Compiler(target).compile(module_of(lower(schedule, task.constants, target)), passed),
      OutOfTime);
}

TEST_CASE_METHOD(Lab, "A small budget goes to the heavy tasks, and all compile") {
  std::string layers;
  for (int i = 0; i < 20; ++i) {
    layers += fmt::format(
        R"({}{{"op": "dense", "name": "{}", "inputs": ["x{}", {{"shape": [{}, {}], "seed": 1}}]}})",
        i == 0 ? "" : ",", i == 19 ? "y" : fmt::format("x{}", i + 1), i, i + 5, i + 4);
  }
  const Model model(graph_of(description(R"({"name": "x0", "shape": [4, 4]})", layers)));
  const Progress progress = tune(model.tasks, {.trials = 10});
  const Build build = build_model(model, {Database(logs), target});
  for (size_t i = 0; i < 20; ++i) {
    CHECK(progress.tasks[i].trials == (i < 10 ? 0 : 1));
    CHECK((build.selections[i].candidate.match == Match::None) == (i < 10));
  }
}

TEST_CASE_METHOD(Lab, "Every strategy spends its trials on different traces") {
  const Strategy strategy = GENERATE(Strategy::Random, Strategy::Evolution, Strategy::Learned);
  const Progress progress = tune(tasks_of(dense(24, 40, 64)), {.strategy = strategy, .trials = 30});
  CHECK(progress.failed == 0);
  const Database database(logs);
  std::set<std::string> traces;
  for (const Record& record : database.records()) {
    traces.insert(record.trace);
  }
  CHECK(traces.size() == 30);
}

TEST_CASE("Shards are disjoint, complete and about equal") {
  std::vector<Assignment> tasks;
  for (int64_t rows = 1; rows <= 12; ++rows) {
    tasks.push_back(alone(task_of(dense(rows, 8, 8))));
  }
  const std::vector<TaskGroup> groups = group_tasks(tasks, Equality::Structure);
  std::multiset<size_t> taken;
  for (int shard = 0; shard < 3; ++shard) {
    size_t rows = 0;
    for (const TaskGroup& group : shard_of(tasks, groups, {shard, 3})) {
      taken.insert(group.front());
      rows += group.front() + 1;
    }
    CHECK(rows == 26);
  }
  CHECK(taken.size() == 12);
  CHECK(std::ranges::adjacent_find(taken) == taken.end());
  CHECK(shard_of(tasks, groups, {15, 16}).empty());
}

}  // namespace
}  // namespace whet::testing
