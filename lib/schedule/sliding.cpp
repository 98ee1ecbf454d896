// Line buffers. A stage that slides keeps only the last few rows of its result, in a ring. Before
// each row of its reader, it computes those that are new.
#include <algorithm>

#include "table.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet::primitives {
namespace {

/// An access, with the row as its first subscript.
Access by_rows(Access access, int64_t rows, const std::string& stage) {
  if (!access.subscripts.empty() && access.subscripts.front().extent == rows &&
      !access.is_gather()) {
    return access;
  }
  const int64_t length = element_count(access.shape()) / rows;
  const Index offset = access.offset();
  if (access.fill || access.is_gather() || length * rows != element_count(access.shape()) ||
      !(offset % length).is_affine()) {
    throw UserError("'{}' is not written and read in rows of its outermost loop", stage);
  }
  return {access.tensor, {{offset / length, rows}, {offset % length, length}}};
}

/// The same element in a ring of so many rows. Padding is still decided by the row itself: its
/// quotient is 0 just where it is inside.
Access in_ring(Access access, int64_t kept) {
  const auto [row, rows, offset, size] = access.subscripts.front();
  access.subscripts.front() = {row % kept, kept};
  if (access.fill) {
    access.subscripts.insert(access.subscripts.begin(), {row / rows, 1});
  }
  return access;
}

/// Has `stage` compute, at the top of each iteration of its reader's outermost loop, the rows that
/// are read there for the first time.
void slide(Schedule& schedule, Name stage) {
  Nest& nest = schedule.nest(stage);
  if (schedule.size_count > 0) {
    throw UserError("a line buffer needs fixed sizes");
  }
  const std::vector<Nest*> readers = schedule.readers_of(nest.store.tensor);
  if (readers.size() != 1 || nest.host || nest.is_cache || nest.loops.empty() ||
      readers.front()->loops.empty()) {
    throw UserError("'{}' must be a stage with loops and one reader, and not be placed yet", stage);
  }
  const Nest& reader = *readers.front();
  if (reader.host && !reader.slides()) {
    throw UserError("'{}' is computed in parts", reader.name);
  }
  const Var host = reader.loops.front().var;
  const Var own = nest.loops.front().var;
  const Access store = by_rows(nest.store, own.extent, nest.name);

  std::optional<Index> row;
  for (const Expr& read : reader.loads()) {
    if (read->access.tensor == nest.store.tensor) {
      const Index next = by_rows(read->access, own.extent, nest.name).subscripts.front().index;
      if (row.value_or(next) != next) {
        throw UserError("'{}' reads several rows of '{}' at one point", reader.name, stage);
      }
      row = next;
    }
  }
  const int64_t step = row.value().stride(host.id).value_or(0);
  if (store.subscripts.front().index != own || step <= 0) {
    throw UserError("the outermost loops of '{}' and '{}' do not both go down the rows", stage,
                    reader.name);
  }
  const Interval window = row->substitute(host.id, 0).bounds();
  const int64_t kept = std::min(window.max - window.min + 1, own.extent);

  nest.host = host.id;
  nest.loops.front().slide = {host, step, window.max};
  nest.store = in_ring(store, kept);
  schedule[store.tensor].type.shape = nest.store.shape();
  schedule.redirect(store.tensor, [&](const Expr& read) {
    return load(read->type, in_ring(by_rows(read->access, own.extent, nest.name), kept));
  });
}

}  // namespace

std::vector<Primitive> sliding_primitives() {
  return {
      row("slide STAGE", slide),
  };
}

}  // namespace whet::primitives
