#include "gpu/staging.h"

#include "whet/target/gpu.h"

namespace whet::lowering {
namespace {

/// See ir::Copy.
constexpr int smallest_copy_bytes = 4;

}  // namespace

Staging::Staging(const Context& context, const Loop& loop, Fill fill)
    : frame_(context.frame),
      builder_(context.builder),
      loop_(loop),
      lead_(loop.pipeline_depth - 1),
      caches_(context.schedule.shared_caches(loop)),
      fill_(std::move(fill)) {}

void Staging::before_loop() {
  if (lead_ == 0) {
    return;
  }
  builder_.barrier();  // Some threads may still be reading, in an earlier run of the loop.
  for (int iteration = 0; iteration < lead_; ++iteration) {
    fill_for(iteration);
  }
  frame_.unbind(loop_.var);
}

void Staging::begin_iteration() {
  if (caches_.empty()) {
    return;
  }
  const Index current = frame_.resolve(loop_.var);
  if (lead_ == 0) {
    builder_.barrier();  // The caches are free.
    fill_for(current);
    builder_.barrier();  // They are full.
  } else {
    // One barrier shows both that this iteration's caches are full and that the last one's are
    // free. Of the batches that are on their way, only the oldest has to arrive.
    builder_.barrier(lead_ - 1);
    fill_for(current + lead_);
  }
  frame_.bind(loop_.var, current);
}

void Staging::fill_for(const Index& iteration) {
  const int64_t extent = loop_.var.extent;
  const Lanes exists = frame_.restricted(Lanes::scalar(), {iteration, extent});
  builder_.when(frame_.mask_of(exists), [&] {
    frame_.bind(loop_.var, exists.guard ? frame_.new_counter(extent, iteration) : iteration);
    for (const Nest* cache : caches_) {
      fill_(*cache);
    }
  });
  builder_.commit();
}

bool copy_in_background(const Context& context, const Nest& nest, const Lanes& lanes) {
  const Expr& read = nest.result;
  if (!nest.is_shared || !context.capabilities.copies_in_background || read->op != Op::Load ||
      read->access.is_gather()) {
    return false;
  }
  const int bytes = lanes.count() * size_of(read->type);
  if (bytes < smallest_copy_bytes || bytes > gpu::widest_access) {
    return false;
  }
  ir::Builder& builder = context.builder;
  Memory& memory = context.memory;
  const Access& source = read->access;
  const Access& cache = nest.store;
  const Lanes inside = source.fill ? context.frame.inside(lanes, source)
                                   : context.frame.restricted(
                                         lanes, {source.offset(), element_count(source.shape())});
  const std::optional<ir::Address> from = memory.locate_run(source.tensor, source.offset(), inside);
  const std::optional<ir::Address> to = memory.locate_run(cache.tensor, cache.offset(), inside);
  const bool lanes_differ = inside.guard && builder.type_of(*inside.guard).lanes > 1;
  if (!from || !to || std::min(from->alignment, to->alignment) < bytes || lanes_differ) {
    return false;
  }

  const ir::Value is_copied = inside.guard.value_or(builder.boolean(true));
  builder.when(is_copied, [&] { builder.copy({*to, *from, read->type}); });
  if (source.fill && inside.guard) {
    // Lanes that are needed and yet not copied are padding.
    Lanes padding = lanes;
    padding.guard =
        builder.compute(Op::Xor, {lanes.guard.value_or(builder.boolean(true)), is_copied});
    memory.store(cache.tensor, cache.offset(), padding,
                 context.point(lanes).value_of(*source.fill));
  }
  return true;
}

}  // namespace whet::lowering
