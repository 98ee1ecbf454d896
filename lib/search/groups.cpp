#include "whet/search/groups.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace whet {
namespace {

template <typename Item, typename TaskOf>
std::vector<TaskGroup> group_by_task(std::span<const Item> items, TaskOf task_of,
                                     Equality equality) {
  std::vector<TaskGroup> groups;
  std::map<Hash, size_t> places;
  for (size_t i = 0; i < items.size(); ++i) {
    const Hash hash = hashes_of(std::invoke(task_of, items[i]).key).under(equality);
    const size_t place = places.emplace(hash, groups.size()).first->second;
    groups.resize(places.size());
    groups[place].push_back(i);
  }
  return groups;
}

double operations_of(const TaskGroup& group, std::span<const Assignment> assignments) {
  const Task& task = assignments[group.front()].task;
  return task.operations() * task.typical_repeats() * static_cast<double>(group.size());
}

}  // namespace

std::vector<TaskGroup> group_tasks(std::span<const Task> tasks, Equality equality) {
  return group_by_task(tasks, std::identity(), equality);
}

std::vector<TaskGroup> group_tasks(std::span<const Assignment> assignments, Equality equality) {
  return group_by_task(assignments, &Assignment::task, equality);
}

std::vector<size_t> heaviest_first(std::span<const Assignment> assignments,
                                   std::span<const TaskGroup> groups) {
  std::vector<size_t> places(groups.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater(),
                           [&](size_t place) { return operations_of(groups[place], assignments); });
  return places;
}

std::vector<TaskGroup> shard_of(std::span<const Assignment> assignments,
                                std::span<const TaskGroup> groups, Shard shard) {
  std::vector<double> loads(std::min<size_t>(shard.count, groups.size()));
  std::vector<TaskGroup> own;
  for (const size_t place : heaviest_first(assignments, groups)) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += operations_of(groups[place], assignments);
    if (lightest - loads.begin() == shard.index) {
      own.push_back(groups[place]);
    }
  }
  std::ranges::sort(own);
  return own;
}

}  // namespace whet
