#include "staging.h"

#include "point.h"
#include "whet/target/gpu.h"

namespace whet {

void Staging::before_loop() {
  if (loop_.stages == 1) {
    return;
  }
  frame_.builder().barrier();
  for (int stage = 0; stage + 1 < loop_.stages; ++stage) {
    fill_for(stage);
  }
  frame_.bind(loop_.var, std::nullopt);
}

void Staging::begin_iteration() {
  if (caches_.empty()) {
    return;
  }
  const Index current = frame_.resolve(loop_.var);
  frame_.builder().barrier(std::max(loop_.stages - 2, 0));
  fill_for(current + (loop_.stages - 1));
  frame_.bind(loop_.var, current);
  if (loop_.stages == 1) {
    frame_.builder().barrier();
  }
}

void Staging::fill_for(const Index& iteration) {
  const int64_t extent = loop_.var.extent;
  const Lanes exists = frame_.restricted(Lanes({}), {iteration, extent});
  frame_.builder().when(frame_.mask_of(exists), [&] {
    frame_.bind(loop_.var, exists.guard ? frame_.new_counter(extent, iteration) : iteration);
    for (const Nest* cache : caches_) {
      fill_(*cache);
    }
  });
  frame_.builder().commit();
}

bool copy_in_background(Frame& frame, Memory& memory, const Nest& cache, const Lanes& lanes) {
  const Expr& read = cache.result;
  const int bytes = lanes.count() * size_of(read->type);
  if (read->op != Op::Load || read->access.is_gather() || bytes < 4 || bytes > gpu::widest_access) {
    return false;
  }
  const Access& source = read->access;
  Lanes inside = lanes;
  if (source.fill) {
    for (const Subscript& subscript : source.subscripts) {
      inside = frame.restricted(std::move(inside), {subscript.index, subscript.extent});
    }
  } else {
    inside = frame.restricted(std::move(inside), {source.offset(), element_count(source.shape())});
  }
  ir::Builder& builder = frame.builder();
  const std::optional<ir::Address> from = memory.locate_run(source.tensor, source.offset(), inside);
  const std::optional<ir::Address> to =
      memory.locate_run(cache.store.tensor, cache.store.offset(), inside);
  if (!from || !to || std::min(from->alignment, to->alignment) < bytes ||
      (inside.guard && builder.type_of(*inside.guard).lanes > 1)) {
    return false;
  }
  const ir::Value always = builder.scalar(DType::Bool, 1);
  const ir::Value is_copied = inside.guard.value_or(always);
  builder.when(is_copied, [&] { builder.copy({*to, *from, read->type}); });
  if (source.fill && inside.guard) {
    Lanes outside = lanes;
    outside.guard = builder.compute(Op::Xor, {lanes.guard.value_or(always), is_copied});
    memory.store(cache.store.tensor, cache.store.offset(), outside,
                 Point(frame, memory, lanes).value_of(*source.fill));
  }
  return true;
}

}  // namespace whet
