// Tasks that are equal, and so are tuned as one.
#pragma once

#include <span>
#include <vector>

#include "whet/database/record.h"
#include "whet/plan/outline.h"

namespace whet {

/// Places in the list that was grouped.
using TaskGroup = std::vector<size_t>;

/// In order of first use.
std::vector<TaskGroup> group_tasks(std::span<const Task> tasks, Equality equality);
std::vector<TaskGroup> group_tasks(std::span<const Assignment> assignments, Equality equality);

/// The places of the groups, from that with the most operations to that with the fewest.
std::vector<size_t> heaviest_first(std::span<const Assignment> assignments,
                                   std::span<const TaskGroup> groups);

struct Shard {
  int index = 0;
  int count = 1;
};

/// The shards are disjoint, about equal in work, and the same everywhere.
std::vector<TaskGroup> shard_of(std::span<const Assignment> assignments,
                                std::span<const TaskGroup> groups, Shard shard);

}  // namespace whet
