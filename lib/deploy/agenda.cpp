#include "whet/deploy/agenda.h"

#include <algorithm>
#include <set>

namespace whet {

Agenda::Agenda(const Batch& batch, std::span<const Variant> variants, const Target& target,
               const TaskChoice& choice) {
  const auto hash_of = [&](const Task& task) { return hashes_of(task.key).under(choice.equality); };
  std::vector<Task> tasks;
  std::set<Hash> with_kernel;
  for (size_t model = 0; model < variants.size(); ++model) {
    std::ranges::copy(all_tasks(batch.models[model], variants[model]), std::back_inserter(tasks));
    for (Assignment& each :
         outline_of(variants[model].model, capabilities_of(target)).assignments) {
      with_kernel.insert(hash_of(each.task));
      assignments.push_back(std::move(each));
      owners.push_back(model);
    }
  }

  // A name stands for its workload, whichever tasks have that, and for those that replace them.
  const std::vector<Task> named = select_tasks(std::move(tasks), choice.tasks);
  std::set<Hash> wanted;
  std::ranges::transform(named, std::inserter(wanted, wanted.end()), hash_of);
  std::set<Hash> stand_ins;
  std::vector<Assignment> replaced;
  for (size_t place = 0; place < assignments.size(); ++place) {
    const Task& task = assignments[place].task;
    for (const size_t origin : task.origins) {
      const Task& own = batch.models[owners[place]].tasks[origin];
      if (!wanted.contains(hash_of(own))) {
        continue;
      }
      stand_ins.insert(hash_of(task));
      if (with_kernel.insert(hash_of(own)).second) {
        replaced.push_back(alone(own));
      }
    }
  }
  wanted.merge(stand_ins);

  groups = group_tasks(assignments, choice.equality);
  std::erase_if(groups, [&](const TaskGroup& group) {
    return !wanted.contains(hash_of(assignments[group.front()].task));
  });
  groups = shard_of(assignments, groups, choice.shard);
  for (const TaskGroup& group :
       shard_of(replaced, group_tasks(replaced, choice.equality), choice.shard)) {
    spares.push_back(replaced[group.front()]);
  }
  for (const Task& task : named) {
    if (!choice.tasks.empty() && !with_kernel.contains(hash_of(task))) {
      in_place.push_back(task.name);
    }
  }
}

}  // namespace whet
