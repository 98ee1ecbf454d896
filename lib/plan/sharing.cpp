#include <set>

#include "decisions.h"
#include "whet/lower/lower.h"
#include "whet/support/rope.h"

namespace whet {
namespace {

bool becomes_a_table(const Tensor& constant) {
  return constant.type().bytes() >= smallest_shared_table && !is_uniform(constant);
}

}  // namespace

void share_tables(Outline& outline) {
  std::map<Hash, std::set<Assignment*>> users;
  for (Assignment& assignment : outline.assignments) {
    for (const Tensor& constant : assignment.task.constants) {
      if (becomes_a_table(constant)) {
        users[hash_of(Rope(constant.shared_bytes()))].insert(&assignment);
      }
    }
  }
  for (const auto& [content, assignments] : users) {
    for (Assignment* assignment : assignments) {
      assignment->interface.shares_tables |= assignments.size() > 1;
    }
  }
}

void share_code(Outline& outline) {
  std::map<Hash, int> counts;
  for (const Assignment& assignment : outline.assignments) {
    ++counts[assignment.task.key.structure];
  }
  for (Assignment& assignment : outline.assignments) {
    assignment.interface.shares_code = counts.at(assignment.task.key.structure) > 1;
  }
}

}  // namespace whet
