// How vectors get to and from tensors.
#pragma once

#include <optional>

#include "frame.h"
#include "placements.h"
#include "whet/target/capabilities.h"

namespace whet::lowering {

/// Whether all the lanes of a load that matter are inside its tensor, as far as the caller knows.
enum class Inside : bool { Perhaps, Surely };

/// No instruction made here touches memory outside its tensor's bytes, whatever the indices.
/// Offsets are row-major, and over the schedule's loops.
class Memory {
 public:
  Memory(Frame& frame, Placements& placements, int vector_bytes, const Capabilities& capabilities);

  /// How many elements fit one register.
  int register_lanes(DType type) const;

  /// Lanes that do not matter, or are outside, hold anything.
  ir::Value load(TensorId tensor, const Index& offset, Lanes lanes, Inside inside);
  /// The same for offsets that are a vector of i32 data.
  ir::Value gather(TensorId tensor, ir::Value offsets, const Lanes& lanes);
  /// If so, the lanes of a load or a gather must surely be inside.
  bool is_varying(TensorId tensor) { return placements_.of(tensor).is_varying; }
  /// The same for offsets of u8, in a tensor of 256 bytes.
  ir::Value look_up(TensorId tensor, ir::Value keys);

  void store(TensorId tensor, const Index& offset, const Lanes& lanes, ir::Value value);
  /// Where each lane would be stored, if that needs no test at run time.
  std::optional<Spread> locate(TensorId tensor, const Index& offset, const Lanes& lanes);
  void store(TensorId tensor, const Spread& places, ir::Value value);

  /// The address of the lanes, if all matter and lie in a row. The caller knows that they are
  /// inside.
  std::optional<ir::Address> locate_run(TensorId tensor, const Index& offset, const Lanes& lanes);

  void prefetch(TensorId tensor, const Index& bytes);

 private:
  ir::Value load_unguarded(const Placement& placement, ir::Value index, const Spread& places);
  std::optional<ir::Value> load_interleaved(const Placement& placement, ir::Value index,
                                            const Spread& places);
  ir::Value load_windows(const Placement& placement, ir::Value index, const Spread& places,
                         int64_t readable);
  ir::Value load_scattered(const Placement& placement, ir::Value places, const Lanes& lanes);
  Index place_of(const Placement& placement, const Index& offset) const;
  ir::Value index_of(const Placement& placement, const Index& place) const;
  ir::Address address_of(const Placement& placement, ir::Value index, int64_t delta,
                         int count) const;

  Frame& frame_;
  ir::Builder& builder_;
  Placements& placements_;
  int vector_bytes_;
  int argument_alignment_;
  int own_alignment_;
};

}  // namespace whet::lowering
