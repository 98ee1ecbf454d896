// Where a kernel's tensors lie.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "builder.h"
#include "constants.h"
#include "whet/lower/interface.h"

namespace whet::lowering {

struct Placement {
  DType type = DType::F32;
  int argument = 0;
  int64_t bytes = 0;     ///< From the argument to the first element.
  int64_t elements = 0;  ///< As indices see them.
  int64_t capacity = 0;  ///< The elements that may be read: gaps and slack too.
  Index start;           ///< Of this thread's copy, in elements.
  std::optional<Layout> layout;
  bool is_constant = false;
  /// An input that ends where the run's sizes say. Its capacity is the least that it can have.
  bool is_varying = false;

  /// How far from the first element the one with a row-major offset is.
  Index place_of(const Index& offset) const;
};

/// Inputs and the output are placed from the start, scratch when it is allocated, and constants
/// when they are first asked for. So those are stored in the order of their use, and only if used.
class Placements {
 public:
  Placements(ir::Builder& builder, const Constants& constants, const Interface& interface);

  const Placement& of(TensorId tensor);

  /// Gives a tensor a place in the workspace, unless it has one. Inside a parallel loop, each
  /// thread gets a copy. Throws UserError if the workspace grows unreasonably large.
  void allocate(TensorId tensor, const TensorType& type);
  /// The counter that tells threads apart, or nothing outside parallel loops.
  void set_thread(std::optional<Var> thread) { thread_ = thread; }

  /// The same in the shared memory of a GPU's block.
  void allocate_shared(TensorId tensor, const TensorType& type);
  /// Each launch has that memory to itself.
  void release_shared() { shared_bytes_ = 0; }

  const Rope& own_constants() const { return own_constants_; }
  const std::vector<Rope>& shared_tables() const { return shared_tables_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  Placement place_constant(const Tensor& values);

  ir::Builder& builder_;
  const Constants& constants_;
  bool shares_tables_;
  std::map<TensorId, Placement> placements_;
  std::optional<Var> thread_;
  Rope own_constants_;
  std::vector<Rope> shared_tables_;
  int64_t workspace_bytes_ = 0;
  int64_t shared_bytes_ = 0;
};

// Emitting a nest may need two arrays that the schedule does not have. Their numbers are negative,
// and so no other tensor's.
TensorId spill_tensor_of(const Nest& nest);
TensorId exchange_tensor_of(const Nest& nest);

}  // namespace whet::lowering
