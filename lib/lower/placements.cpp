#include "placements.h"

#include <numeric>

#include "whet/lower/lower.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet::lowering {
namespace {

/// Scratch is followed by this much, so that its last vector needs no mask.
constexpr int64_t slack_bytes = 64;
/// Logs come from strangers, and a trace must not be able to ask for all memory.
constexpr int64_t most_workspace_bytes = int64_t{8} << 30;

}  // namespace

Index Placement::place_of(const Index& offset) const {
  if (!layout) {
    return offset;
  }
  const Indices element = unflatten(offset, layout->shape);
  return std::inner_product(element.begin(), element.end(), layout->strides.begin(), Index());
}

Placements::Placements(ir::Builder& builder, const Constants& constants, const Interface& interface)
    : builder_(builder), constants_(constants), shares_tables_(interface.shares_tables) {
  int inputs = 0;
  const std::vector<Buffer>& buffers = constants.schedule().buffers;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (buffer.kind != Buffer::Kind::Input && buffer.kind != Buffer::Kind::Output) {
      continue;
    }
    const auto tensor = static_cast<TensorId>(i);
    Placement& placement = placements_[tensor];
    placement = {
        .type = buffer.type.dtype,
        .argument = buffer.kind == Buffer::Kind::Input ? inputs++ : builder.signature().output(),
        .elements = buffer.type.elements(),
        .capacity = std::max<int64_t>(buffer.size.value_or(buffer.type.elements()).least(), 0),
        .is_varying = buffer.size.has_value()};
    if (const auto layout = interface.layouts.find(tensor); layout != interface.layouts.end()) {
      placement.layout = layout->second;
      placement.capacity = layout->second.span();
    }
  }
}

const Placement& Placements::of(TensorId tensor) {
  if (const auto known = placements_.find(tensor); known != placements_.end()) {
    return known->second;
  }
  return placements_[tensor] = place_constant(constants_[tensor]);
}

Placement Placements::place_constant(const Tensor& values) {
  Placement placement{.type = values.dtype(),
                      .elements = values.size(),
                      .capacity = values.size(),
                      .is_constant = true};
  if (shares_tables_ && values.type().bytes() >= smallest_shared_table) {
    placement.argument = builder_.add_table();
    shared_tables_.emplace_back(values.shared_bytes());
  } else {
    placement.argument = builder_.signature().constants();
    placement.bytes = own_constants_.size();
    own_constants_.append(values.shared_bytes());
    own_constants_.pad(buffer_alignment);
  }
  return placement;
}

void Placements::allocate(TensorId tensor, const TensorType& type) {
  if (placements_.contains(tensor)) {
    return;
  }
  const int64_t bytes = round_up(type.bytes() + slack_bytes, buffer_alignment);
  const int64_t capacity = bytes / size_of(type.dtype);
  const Var copy = thread_.value_or(Var{.extent = 1});
  if (copy.extent > 1) {
    element_count({copy.extent, capacity});  // Refuses what 32-bit indices could not reach.
  }
  placements_[tensor] = {.type = type.dtype,
                         .argument = builder_.signature().workspace(),
                         .bytes = workspace_bytes_,
                         .elements = type.elements(),
                         .capacity = capacity,
                         .start = Index(copy) * capacity};
  workspace_bytes_ += bytes * copy.extent;
  if (workspace_bytes_ > most_workspace_bytes) {
    throw UserError("the scratch memory is over the limit of {} bytes", most_workspace_bytes);
  }
}

void Placements::allocate_shared(TensorId tensor, const TensorType& type) {
  if (placements_.contains(tensor)) {
    return;
  }
  placements_[tensor] = {.type = type.dtype,
                         .argument = ir::shared_memory,
                         .bytes = shared_bytes_,
                         .elements = type.elements(),
                         .capacity = type.elements()};
  shared_bytes_ += round_up(type.bytes(), shared_alignment);
}

TensorId spill_tensor_of(const Nest& nest) {
  return static_cast<TensorId>(-1 - (2 * static_cast<int>(nest.store.tensor)));
}

TensorId exchange_tensor_of(const Nest& nest) {
  return static_cast<TensorId>(static_cast<int>(spill_tensor_of(nest)) - 1);
}

}  // namespace whet::lowering
