// Where tensors lie, and how vectors get to and from them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "constants.h"
#include "frame.h"
#include "whet/lower/lower.h"

namespace whet {

/// No instruction made here touches memory outside its tensor's bytes, whatever the indices.
class Memory {
 public:
  Memory(Frame& frame, const Constants& constants, const Storages& storages, const Target& target);

  /// Gives a scratch tensor its place. Inside a parallel loop, each thread gets a copy.
  void allocate(TensorId tensor, const TensorType& type);
  /// The same in the shared memory of a GPU's block, where all that was placed is forgotten between
  /// launches.
  void allocate_shared(TensorId tensor, const TensorType& type);
  void forget_shared() { shared_bytes_ = 0; }
  /// The counter that tells threads apart, or nothing outside parallel loops.
  void set_thread(std::optional<Var> thread) { thread_ = thread; }

  /// The elements at a row-major `offset`. Lanes that do not matter, or are outside, hold anything.
  /// If `inside`, the caller knows that no lane that matters is outside.
  ir::Value load(TensorId tensor, const Index& offset, Lanes lanes, bool inside);
  /// The same for offsets that are a vector of i32 data.
  ir::Value gather(TensorId tensor, ir::Value offsets);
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

  std::string take_constants() { return std::move(packed_); }
  int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  struct Placement {
    DType type = DType::F32;
    int argument = 0;
    int64_t bytes = 0;     ///< From the argument to the first element.
    int64_t elements = 0;  ///< As indices see them.
    int64_t capacity = 0;  ///< The elements that may be read: gaps and slack too.
    Index start;           ///< Of this thread's copy.
    std::optional<Storage> storage;
  };

  const Placement& placement_of(TensorId tensor);
  Index physical(const Placement& placement, const Index& offset) const;
  ir::Address address_of(const Placement& placement, ir::Value index, int64_t delta,
                         int count) const;
  ir::Value index_of(const Placement& placement, const Index& index, const Lanes& lanes) const;
  ir::Value load_windows(const Placement& placement, ir::Value index, const Spread& places,
                         int64_t readable);
  ir::Value load_scattered(const Placement& placement, ir::Value places);

  Frame& frame_;
  ir::Builder& builder_;
  const Constants& constants_;
  int vector_bytes_;
  int argument_alignment_;
  std::map<TensorId, Placement> placements_;
  std::optional<Var> thread_;
  int constants_argument_ = 0;
  std::string packed_;
  int64_t workspace_bytes_ = 0;
  int64_t shared_bytes_ = 0;
};

/// How many arguments the kernel of a schedule takes.
int argument_count(const Schedule& schedule);

}  // namespace whet
