#include "memory.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/target/gpu.h"

namespace whet {
namespace {

/// Scratch is followed by this much, so that its last vector needs no mask.
constexpr int64_t slack_bytes = 64;
constexpr int64_t most_workspace_bytes = int64_t{1} << 33;

const Lanes no_lanes({});

/// If lane N is at `start + N` wherever it matters, that start.
std::optional<int64_t> contiguous_start(const Spread& places) {
  std::optional<int64_t> start;
  for (int64_t lane = 0; lane < std::ssize(places.deltas); ++lane) {
    if (places.active[lane] &&
        places.deltas[lane] - lane != start.value_or(places.deltas[lane] - lane)) {
      return std::nullopt;
    }
    start = places.active[lane] ? places.deltas[lane] - lane : start;
  }
  return start;
}

/// Runs of memory, of one width, that between them hold every element that is wanted.
struct Windows {
  int width = 1;
  std::vector<Interval> wanted;  ///< The first and last such element in each.
};

/// Each window costs a load, and each register that they fill a shuffle.
Windows cheapest_windows(const Spread& places, int register_lanes) {
  std::set<int64_t> deltas;
  for (size_t lane = 0; lane < places.deltas.size(); ++lane) {
    if (places.active[lane]) {
      deltas.insert(places.deltas[lane]);
    }
  }
  const auto cost = [&](const Windows& windows) {
    return std::ssize(windows.wanted) +
           ceil_div(std::ssize(windows.wanted) * windows.width, register_lanes);
  };
  std::optional<Windows> best;
  for (int width = 1; width <= register_lanes; width *= 2) {
    Windows windows{width};
    for (const int64_t delta : deltas) {
      if (windows.wanted.empty() || delta >= windows.wanted.back().min + width) {
        windows.wanted.push_back({delta, delta});
      }
      windows.wanted.back().max = delta;
    }
    if (!best || cost(windows) < cost(*best)) {
      best = std::move(windows);
    }
  }
  return *best;
}

}  // namespace

int argument_count(const Schedule& schedule) {
  return static_cast<int>(
             std::ranges::count(schedule.buffers, Buffer::Kind::Input, &Buffer::kind)) +
         3;
}

Memory::Memory(Frame& frame, const Constants& constants, const Storages& storages,
               const Target& target)
    : frame_(frame),
      builder_(frame.builder()),
      constants_(constants),
      vector_bytes_(resources_of(target).vector_bytes),
      argument_alignment_(target.is_gpu() ? gpu::widest_access : 1) {
  const std::vector<Buffer>& buffers = constants.schedule().buffers;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].kind != Buffer::Kind::Input && buffers[i].kind != Buffer::Kind::Output) {
      continue;
    }
    const int64_t elements = buffers[i].type.elements();
    Placement placement{buffers[i].type.dtype, constants_argument_++, 0, elements, elements};
    if (const auto storage = storages.find(static_cast<TensorId>(i)); storage != storages.end()) {
      placement.storage = storage->second;
      placement.capacity = physical(placement, elements - 1).constant() + 1;
    }
    placements_.emplace(static_cast<TensorId>(i), std::move(placement));
  }
}

void Memory::allocate(TensorId tensor, const TensorType& type) {
  if (placements_.contains(tensor)) {
    return;
  }
  const int64_t bytes = round_up(type.bytes() + slack_bytes, buffer_alignment);
  const int64_t capacity = bytes / size_of(type.dtype);
  const Var copies = thread_.value_or(Var{});
  if (copies.extent > 1) {
    element_count({copies.extent, capacity});  // Refuses what 32-bit indices could not reach.
  }
  placements_[tensor] = {type.dtype, constants_argument_ + 1, workspace_bytes_, type.elements(),
                         capacity,   Index(copies) * capacity};
  workspace_bytes_ += bytes * copies.extent;
  if (workspace_bytes_ > most_workspace_bytes) {
    throw UserError("the scratch memory is over the limit of {} bytes", most_workspace_bytes);
  }
}

void Memory::allocate_shared(TensorId tensor, const TensorType& type) {
  if (!placements_.contains(tensor)) {
    placements_[tensor] = {type.dtype, ir::shared_memory, shared_bytes_, type.elements(),
                           type.elements()};
    shared_bytes_ += round_up(type.bytes(), shared_alignment);
  }
}

const Memory::Placement& Memory::placement_of(TensorId tensor) {
  if (!placements_.contains(tensor)) {
    const Tensor& values = constants_[tensor];
    placements_[tensor] = {values.dtype(), constants_argument_, std::ssize(packed_), values.size(),
                           values.size()};
    packed_ += values.bytes();
    packed_.resize(round_up(std::ssize(packed_), buffer_alignment));
  }
  return placements_.at(tensor);
}

Index Memory::physical(const Placement& placement, const Index& offset) const {
  if (!placement.storage) {
    return frame_.resolve(offset);
  }
  const Indices element = unflatten(frame_.resolve(offset), placement.storage->shape);
  return std::inner_product(element.begin(), element.end(), placement.storage->strides.begin(),
                            Index());
}

ir::Address Memory::address_of(const Placement& placement, ir::Value index, int64_t delta,
                               int count) const {
  const int64_t size = size_of(placement.type);
  const int64_t bytes = placement.bytes + (delta * size);
  const int64_t alignment =
      std::gcd(std::gcd(bytes, size * builder_.factor_of(index)), argument_alignment_);
  return {placement.argument, bytes, index, count, std::nullopt, static_cast<int>(alignment)};
}

ir::Value Memory::index_of(const Placement& placement, const Index& index,
                           const Lanes& lanes) const {
  return frame_.value_of(placement.start + index, lanes);
}

ir::Value Memory::load(TensorId tensor, const Index& offset, Lanes lanes, bool inside) {
  const Placement& placement = placement_of(tensor);
  const Index place = physical(placement, offset);
  const auto is_safe = [&](const std::optional<Spread>& places) {
    return places && places->bounds().within(placement.capacity);
  };
  std::optional<Spread> places = lanes.is_empty() ? std::nullopt : spread(place, lanes);
  if (!is_safe(places) && !inside) {
    lanes.guard.reset();
    lanes = frame_.restricted(std::move(lanes), {offset, placement.elements});
    places = spread(place, lanes);
  }
  if (lanes.is_empty()) {
    return builder_.scalar(placement.type, 0);
  }
  if (!places) {
    return load_scattered(placement, frame_.value_of(place, lanes));
  }

  const Interval base = places->base.bounds();
  const Interval deltas = places->delta_range();
  const std::optional<int64_t> start = contiguous_start(*places);
  const ir::Value index = index_of(placement, places->base, no_lanes);
  if (is_safe(places) || !lanes.guard) {
    const bool whole = start && deltas.min < deltas.max &&
                       Interval{base.min + *start, base.max + *start + lanes.count() - 1}.within(
                           placement.capacity);
    return whole ? builder_.load({placement.type, lanes.count()},
                                 address_of(placement, index, *start, lanes.count()))
                 : load_windows(placement, index, *places, placement.capacity - base.max);
  }
  if (builder_.type_of(*lanes.guard).lanes == 1 && deltas.max - deltas.min < placement.capacity) {
    // All lanes matter or none does. In the second case, the tensor's first elements are read.
    const ir::Value harmless = index_of(placement, -deltas.min, no_lanes);
    return load_windows(placement, builder_.compute(Op::Select, {*lanes.guard, index, harmless}),
                        *places, deltas.max + 1);
  }
  if (start) {
    ir::Address address = address_of(placement, index, *start, lanes.count());
    address.mask = builder_.broadcast(frame_.mask_of(lanes), lanes.count());
    return builder_.load({placement.type, lanes.count()}, address);
  }
  return load_scattered(placement, frame_.value_of(place, lanes));
}

/// Elements at deltas below `readable` are known to be in the tensor.
ir::Value Memory::load_windows(const Placement& placement, ir::Value index, const Spread& places,
                               int64_t readable) {
  const auto [width, wanted] =
      cheapest_windows(places, std::max(vector_bytes_ / size_of(placement.type), 1));
  std::vector<ir::Value> windows;
  for (const auto& [first, last] : wanted) {
    const auto count = static_cast<int>(first + width <= readable ? width : last - first + 1);
    windows.push_back(
        builder_.load({placement.type, width}, address_of(placement, index, first, count)));
  }
  if (windows.size() == 1 && width == 1) {
    return windows.front();
  }
  std::vector<int> picks(places.deltas.size(), ir::Shuffle::any);
  for (size_t lane = 0; lane < picks.size(); ++lane) {
    if (places.active[lane]) {
      const auto window = std::ranges::lower_bound(wanted, places.deltas[lane], {}, &Interval::max);
      picks[lane] =
          static_cast<int>(((window - wanted.begin()) * width) + places.deltas[lane] - window->min);
    }
  }
  return builder_.shuffle(std::move(windows), std::move(picks));
}

ir::Value Memory::load_scattered(const Placement& placement, ir::Value places) {
  if (placement.elements == 0) {
    return builder_.scalar(placement.type, 0);
  }
  const auto [element, lanes] = builder_.type_of(places);
  const auto combine = [&, type = element](Op op, ir::Value left, ir::Value right) {
    return builder_.compute(op, {left, builder_.convert(Op::Cast, type, right)});
  };
  const ir::Value inside = combine(Op::Min, combine(Op::Max, places, frame_.number(0)),
                                   frame_.number(placement.capacity - 1));
  const ir::Value index = combine(Op::Add, inside, index_of(placement, 0, no_lanes));
  return builder_.load({placement.type, lanes}, address_of(placement, index, 0, lanes));
}

ir::Value Memory::gather(TensorId tensor, ir::Value offsets) {
  const Placement& placement = placement_of(tensor);
  ensure(!placement.storage, "a gather's table is not dense");
  return load_scattered(placement, offsets);
}

ir::Value Memory::look_up(TensorId tensor, ir::Value keys) {
  const Placement& placement = placement_of(tensor);
  ensure(!placement.storage, "a gather's table is not dense");
  const ir::Address table = address_of(placement, index_of(placement, 0, no_lanes), 0, 1);
  return builder_.look_up(placement.type, {table, keys, placement.argument == constants_argument_});
}

std::optional<ir::Address> Memory::locate_run(TensorId tensor, const Index& offset,
                                              const Lanes& lanes) {
  const Placement& placement = placement_of(tensor);
  const std::optional<Spread> places = spread(physical(placement, offset), lanes);
  const std::optional<int64_t> start = places ? contiguous_start(*places) : std::nullopt;
  if (!start || std::ranges::count(lanes.active, false) > 0) {
    return std::nullopt;
  }
  return address_of(placement, index_of(placement, places->base, no_lanes), *start, lanes.count());
}

void Memory::prefetch(TensorId tensor, const Index& bytes) {
  const Placement& placement = placement_of(tensor);
  if (placement.storage) {
    return;  // Its rows do not follow each other.
  }
  const Index place = frame_.resolve(bytes);
  builder_.prefetch({placement.argument, placement.bytes + place.constant(),
                     frame_.value_of(place - place.constant(), no_lanes)});
}

std::optional<Spread> Memory::locate(TensorId tensor, const Index& offset, const Lanes& lanes) {
  return lanes.guard ? std::nullopt : spread(physical(placement_of(tensor), offset), lanes);
}

void Memory::store(TensorId tensor, const Index& offset, const Lanes& lanes, ir::Value value) {
  const Placement& placement = placement_of(tensor);
  const Index place = physical(placement, offset);
  const std::optional<Spread> places = spread(place, lanes);
  value = builder_.broadcast(value, lanes.count());
  if (places && (!lanes.guard || builder_.type_of(*lanes.guard).lanes == 1)) {
    builder_.when(lanes.guard.value_or(builder_.scalar(DType::Bool, 1)),
                  [&] { store(tensor, *places, value); });
    return;
  }
  const std::optional<int64_t> start = places ? contiguous_start(*places) : std::nullopt;
  ir::Address address =
      start ? address_of(placement, index_of(placement, places->base, no_lanes), *start,
                         lanes.count())
            : address_of(placement, index_of(placement, place, lanes), 0, lanes.count());
  address.mask = builder_.broadcast(frame_.mask_of(lanes), lanes.count());
  builder_.store(address, value);
}

void Memory::store(TensorId tensor, const Spread& places, ir::Value value) {
  const Placement& placement = placement_of(tensor);
  std::map<int64_t, int> lanes;  // By their delta.
  for (int lane = 0; lane < std::ssize(places.deltas); ++lane) {
    if (places.active[lane]) {
      lanes.emplace(places.deltas[lane], lane);
    }
  }
  const ir::Value index = index_of(placement, places.base, no_lanes);
  const int register_lanes = std::max(vector_bytes_ / size_of(placement.type), 1);
  for (auto next = lanes.begin(); next != lanes.end();) {
    const int64_t first = next->first;
    std::vector<int> picks;
    for (; next != lanes.end() && next->first == first + std::ssize(picks) &&
           std::ssize(picks) < register_lanes;
         ++next) {
      picks.push_back(next->second);
    }
    const auto count = static_cast<int>(picks.size());
    picks.resize(std::bit_ceil(picks.size()), ir::Shuffle::any);
    builder_.store(address_of(placement, index, first, count),
                   builder_.shuffle({value}, std::move(picks)));
  }
}

}  // namespace whet
