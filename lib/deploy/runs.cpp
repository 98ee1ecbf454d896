#include "whet/deploy/runs.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "whet/support/random.h"

namespace whet {
namespace {

constexpr int timed_runs = 7;
constexpr int seeded_runs = 4;
constexpr int64_t most_steps = 64;  ///< In the search for a border.
/// Seeded runs stay in this lower part of the ranges, where a check is quick.
constexpr double most_seeded_share = 0.7;

Shape at_shares(const SizeTable& table, const std::function<double(const SizeVariable&)>& share) {
  Shape values;
  for (const SizeVariable& size : table.given()) {
    values.push_back(along(size.range, share(size)));
  }
  return table.allowed_near(values).value_or(table.least_allowed());
}

/// A run of the class whose size is nearer to `wanted` than that of `run`, if one is found. The
/// last given size that it depends on is solved for, while the others go up from their least.
Shape nearest_in_class(const SizeClass& size_class, int64_t wanted, Shape run,
                       const SizeTable& table) {
  const auto miss = [&](const Shape& any) { return std::abs(size_class.size.at(any) - wanted); };
  std::vector<SizeVariable> used(table.given().begin(), table.given().end());
  std::erase_if(used, [&](const SizeVariable& size) { return !size_class.size.uses(size); });
  const SizeVariable& last = used.back();
  Shape values = table.least_allowed();
  for (int64_t step = 0; step < most_steps && miss(run) > 0; ++step) {
    for (const SizeVariable& size : used) {
      values[size.number] = std::min(size.range.min + step, size.range.max);
    }
    const auto all = std::views::iota(last.range.min, last.range.max);
    const auto falls_short = [&](int64_t value) {
      values[last.number] = value;
      return size_class.size.at(values) < wanted;
    };
    const auto reached = std::ranges::partition_point(all, falls_short) - all.begin();
    values[last.number] = last.range.min + static_cast<int64_t>(reached);
    const std::optional<Shape> allowed = table.allowed_near(values);
    if (allowed && size_class.holds(*allowed) && miss(*allowed) < miss(run)) {
      run = *allowed;
    }
  }
  return run;
}

}  // namespace

std::vector<Shape> runs_to_check(const Model& model) {
  const SizeTable& table = model.sizes;
  std::set<Shape> runs{table.least_allowed(),
                       at_shares(table, [](const SizeVariable&) { return 1; })};
  for (const SizeVariable& largest : table.given()) {
    runs.insert(
        at_shares(table, [&](const SizeVariable& size) { return size == largest ? 1 : 0; }));
  }
  std::set<std::pair<Index, Interval>> classes;
  for (const Task& task : model.tasks) {
    if (!task.size_class || has_inner_sizes(task, table) ||
        !classes.emplace(task.size_class->size.index(), task.size_class->range).second) {
      continue;
    }
    const auto& [size, range] = *task.size_class;
    for (const int64_t border : {range.min, range.max}) {
      const auto is_there = [&](const Shape& run) { return size.at(run) == border; };
      if (std::ranges::none_of(runs, is_there)) {
        runs.insert(nearest_in_class(*task.size_class, border, task.typical_run, table));
      }
    }
  }
  Random random(0);
  for (int i = 0; i < seeded_runs; ++i) {
    runs.insert(at_shares(
        table, [&](const SizeVariable&) { return most_seeded_share * random.fraction(); }));
  }
  std::vector<Shape> ordered(runs.begin(), runs.end());
  std::ranges::stable_sort(ordered, {}, [](const Shape& run) {
    return std::accumulate(run.begin(), run.end(), 1.0, std::multiplies<double>());
  });
  return ordered;
}

bool has_inner_sizes(const Task& task, const SizeTable& table) {
  return std::ranges::any_of(table.inner(), [&](const SizeVariable& variable) {
    return std::ranges::any_of(task.sizes, [&](const Size& size) { return size.uses(variable); }) ||
           (task.size_class && task.size_class->size.uses(variable));
  });
}

std::vector<Shape> runs_over_all_sizes(const SizeTable& table) {
  const Shape least = table.least_allowed();
  std::vector<Shape> runs;
  for (int64_t step = 0; step <= most_steps; ++step) {
    Shape values;
    for (const SizeVariable& size : table.variables()) {
      values.push_back(along(size.range, static_cast<double>(step) / most_steps));
    }
    runs.push_back(table.allowed_near(values).value_or(least));
  }
  return runs;
}

std::vector<Shape> runs_to_time(const Model& model) {
  std::vector<Shape> runs;
  runs.reserve(timed_runs);
  for (int i = 0; i < timed_runs; ++i) {
    runs.push_back(
        at_shares(model.sizes, [&](const SizeVariable&) { return i / (timed_runs - 1.0); }));
  }
  runs.erase(std::unique(runs.begin(), runs.end()), runs.end());
  return runs;
}

Shape middle_run(const Model& model) {
  return at_shares(model.sizes, [](const SizeVariable&) { return 0.5; });
}

}  // namespace whet
