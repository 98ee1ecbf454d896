#include "memory.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "interleaving.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet::lowering {
namespace {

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

bool is_readable(const Placement& placement, const std::optional<Spread>& places) {
  return places && places->bounds().within(placement.capacity);
}

}  // namespace

Memory::Memory(Frame& frame, Placements& placements, int vector_bytes,
               const Capabilities& capabilities)
    : frame_(frame),
      builder_(frame.builder()),
      placements_(placements),
      vector_bytes_(vector_bytes),
      argument_alignment_(capabilities.argument_alignment),
      own_alignment_(std::max(capabilities.own_alignment, argument_alignment_)) {}

int Memory::register_lanes(DType type) const {
  return std::max(vector_bytes_ / size_of(type), 1);
}

/// Tries the ways to load from the cheapest to the dearest.
ir::Value Memory::load(TensorId tensor, const Index& offset, Lanes lanes, Inside inside) {
  const Placement& placement = placements_.of(tensor);
  const Index place = place_of(placement, offset);
  std::optional<Spread> places = lanes.is_empty() ? std::nullopt : spread(place, lanes);
  if (inside == Inside::Perhaps && !is_readable(placement, places)) {
    // Reading a lane that does not matter is harmless, so only being inside needs a test.
    lanes.guard.reset();
    lanes = frame_.restricted(std::move(lanes), {offset, placement.elements});
    places = spread(place, lanes);
  }
  if (lanes.is_empty()) {
    return builder_.scalar(placement.type, 0);
  }
  if (!places) {
    return load_scattered(placement, frame_.value_of(place, lanes), lanes);
  }

  const ir::Value index = index_of(placement, places->base);
  if (!lanes.guard || is_readable(placement, places)) {
    const std::optional<ir::Value> groups = load_interleaved(placement, index, *places);
    return groups ? *groups : load_unguarded(placement, index, *places);
  }
  const Interval deltas = places->delta_range();
  if (builder_.type_of(*lanes.guard).lanes == 1 && deltas.max - deltas.min < placement.capacity) {
    // All lanes matter or none does. In the second case, the tensor's first elements are read.
    const ir::Value harmless = index_of(placement, -deltas.min);
    return load_windows(placement, builder_.compute(Op::Select, {*lanes.guard, index, harmless}),
                        *places, deltas.max + 1);
  }
  if (const std::optional<int64_t> start = places->contiguous_start()) {
    ir::Address address = address_of(placement, index, *start, lanes.count());
    address.mask = builder_.broadcast(frame_.mask_of(lanes), lanes.count());
    return builder_.load({placement.type, lanes.count()}, address);
  }
  return load_scattered(placement, frame_.value_of(place, lanes), lanes);
}

/// Every active lane is known to be readable.
ir::Value Memory::load_unguarded(const Placement& placement, ir::Value index,
                                 const Spread& places) {
  const auto lanes = static_cast<int>(places.deltas.size());
  const Interval base = places.base.bounds();
  const Interval deltas = places.delta_range();
  // One load will do if the inactive lanes are readable too. A single element stays a scalar.
  const std::optional<int64_t> start = places.contiguous_start();
  if (start && deltas.min < deltas.max &&
      Interval{base.min + *start, base.max + *start + lanes - 1}.within(placement.capacity)) {
    return builder_.load({placement.type, lanes}, address_of(placement, index, *start, lanes));
  }
  return load_windows(placement, index, places, placement.capacity - base.max);
}

std::optional<ir::Value> Memory::load_interleaved(const Placement& placement, ir::Value index,
                                                  const Spread& places) {
  const auto lanes = static_cast<int>(places.deltas.size());
  const bool fits = size_of(placement.type) == 1 && lanes <= vector_bytes_;
  const std::optional<Interleaving> found = fits ? as_interleaving(places) : std::nullopt;
  const auto is_needed = [](const Spread& source) {
    return std::ranges::count(source.active, true) > 0;
  };
  const auto can_load = [&](const Spread& source) {
    return !is_needed(source) || is_readable(placement, source);
  };
  if (!found || !std::ranges::all_of(found->sources, can_load)) {
    return std::nullopt;
  }
  std::vector<ir::Value> sources;
  sources.reserve(found->sources.size());
  const Spread* latest = &*std::ranges::find_if(found->sources, is_needed);
  for (const Spread& source : found->sources) {
    latest = is_needed(source) ? &source : latest;  // Any will do for one that is not needed.
    sources.push_back(load_unguarded(placement, index, *latest));
  }
  return interleave(sources, found->quarter, builder_);
}

/// Loads runs of memory, and shuffles the lanes out of them. Elements at deltas below `readable`
/// are known to be in the tensor.
ir::Value Memory::load_windows(const Placement& placement, ir::Value index, const Spread& places,
                               int64_t readable) {
  const auto [width, wanted] = cheapest_windows(places, register_lanes(placement.type));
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
      const int64_t delta = places.deltas[lane];
      const auto window = std::ranges::lower_bound(wanted, delta, {}, &Interval::max);
      picks[lane] = static_cast<int>(((window - wanted.begin()) * width) + delta - window->min);
    }
  }
  return builder_.shuffle(std::move(windows), std::move(picks));
}

/// Each lane from a place of its own, which is clamped into the tensor, or else masked.
ir::Value Memory::load_scattered(const Placement& placement, ir::Value places, const Lanes& lanes) {
  if (placement.is_varying) {
    const int count = lanes.count();
    ir::Address address = address_of(placement, builder_.broadcast(places, count), 0, count);
    address.mask = builder_.broadcast(frame_.mask_of(lanes), count);
    return builder_.load({placement.type, count}, address);
  }
  if (placement.elements == 0) {
    return builder_.scalar(placement.type, 0);
  }
  const ir::Value above = builder_.compute_with(Op::Max, places, 0);
  const ir::Value inside = builder_.compute_with(Op::Min, above, placement.capacity - 1);
  const auto [index_type, count] = builder_.type_of(places);
  const ir::Value start = builder_.convert(Op::Cast, index_type, index_of(placement, 0));
  const ir::Value index = builder_.compute(Op::Add, {inside, start});
  return builder_.load({placement.type, count}, address_of(placement, index, 0, count));
}

ir::Value Memory::gather(TensorId tensor, ir::Value offsets, const Lanes& lanes) {
  const Placement& placement = placements_.of(tensor);
  ensure(!placement.layout, "a gather's table is not dense");
  return load_scattered(placement, offsets, lanes);
}

ir::Value Memory::look_up(TensorId tensor, ir::Value keys) {
  const Placement& placement = placements_.of(tensor);
  ensure(!placement.layout, "a gather's table is not dense");
  const ir::Address table = address_of(placement, index_of(placement, 0), 0, 1);
  return builder_.look_up(placement.type, {table, keys, placement.is_constant});
}

void Memory::store(TensorId tensor, const Index& offset, const Lanes& lanes, ir::Value value) {
  const Placement& placement = placements_.of(tensor);
  const Index place = place_of(placement, offset);
  const std::optional<Spread> places = spread(place, lanes);
  value = builder_.broadcast(value, lanes.count());
  // A guard that all lanes share becomes a branch, and any other a mask.
  if (places && (!lanes.guard || builder_.type_of(*lanes.guard).lanes == 1)) {
    builder_.when(lanes.guard.value_or(builder_.boolean(true)),
                  [&] { store(tensor, *places, value); });
    return;
  }
  const std::optional<int64_t> start = places ? places->contiguous_start() : std::nullopt;
  const ir::Value index =
      start ? index_of(placement, places->base) : frame_.value_of(placement.start + place, lanes);
  ir::Address address = address_of(placement, index, start.value_or(0), lanes.count());
  address.mask = builder_.broadcast(frame_.mask_of(lanes), lanes.count());
  builder_.store(address, value);
}

std::optional<Spread> Memory::locate(TensorId tensor, const Index& offset, const Lanes& lanes) {
  return lanes.guard ? std::nullopt : spread(place_of(placements_.of(tensor), offset), lanes);
}

/// A store for each run of neighbouring places, of a register at most.
void Memory::store(TensorId tensor, const Spread& places, ir::Value value) {
  const Placement& placement = placements_.of(tensor);
  std::map<int64_t, int> lanes;  // By their delta.
  for (int lane = 0; lane < std::ssize(places.deltas); ++lane) {
    if (places.active[lane]) {
      lanes.emplace(places.deltas[lane], lane);
    }
  }
  const ir::Value index = index_of(placement, places.base);
  const int longest_run = register_lanes(placement.type);
  for (auto next = lanes.begin(); next != lanes.end();) {
    const int64_t first = next->first;
    std::vector<int> picks;
    while (next != lanes.end() && next->first == first + std::ssize(picks) &&
           std::ssize(picks) < longest_run) {
      picks.push_back(next->second);
      ++next;
    }
    const ir::Address address = address_of(placement, index, first, static_cast<int>(picks.size()));
    picks.resize(std::bit_ceil(picks.size()), ir::Shuffle::any);
    builder_.store(address, builder_.shuffle({value}, std::move(picks)));
  }
}

std::optional<ir::Address> Memory::locate_run(TensorId tensor, const Index& offset,
                                              const Lanes& lanes) {
  const Placement& placement = placements_.of(tensor);
  const std::optional<Spread> places = spread(place_of(placement, offset), lanes);
  const std::optional<int64_t> start = places ? places->contiguous_start() : std::nullopt;
  if (!start || std::ranges::count(lanes.active, false) > 0) {
    return std::nullopt;
  }
  return address_of(placement, index_of(placement, places->base), *start, lanes.count());
}

void Memory::prefetch(TensorId tensor, const Index& bytes) {
  const Placement& placement = placements_.of(tensor);
  if (placement.layout) {
    return;  // Its rows do not follow each other.
  }
  const Index place = frame_.resolve(bytes);
  builder_.prefetch({placement.argument, placement.bytes + place.constant(),
                     frame_.value_of(place - place.constant())});
}

/// Over the frame's counters.
Index Memory::place_of(const Placement& placement, const Index& offset) const {
  return placement.place_of(frame_.resolve(offset));
}

/// Of a place that is the same in all lanes, in this thread's copy.
ir::Value Memory::index_of(const Placement& placement, const Index& place) const {
  return frame_.value_of(placement.start + place);
}

ir::Address Memory::address_of(const Placement& placement, ir::Value index, int64_t delta,
                               int count) const {
  const int64_t size = size_of(placement.type);
  const int64_t bytes = placement.bytes + (delta * size);
  const bool is_own = placement.argument > builder_.signature().output();
  const int64_t alignment = std::gcd(std::gcd(bytes, size * builder_.factor_of(index)),
                                     is_own ? own_alignment_ : argument_alignment_);
  return {.argument = placement.argument,
          .bytes = bytes,
          .index = index,
          .count = count,
          .alignment = static_cast<int>(alignment)};
}

}  // namespace whet::lowering
