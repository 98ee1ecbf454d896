#pragma once

#include <map>
#include <vector>

#include "whet/plan/plan.h"

namespace whet {

/// Gives tensors their buffers as the steps come, and keeps track of how long each is needed.
class Buffers {
 public:
  Buffers(const Model& model, const Outline& outline);

  /// Where a tensor lies that `step` reads or writes. Steps must come in order.
  Plan::Location locate(TensorId tensor, size_t step);
  /// Returns the buffer's number.
  size_t add_scratch(const std::string& name, int64_t bytes, size_t step);

  /// Places the buffers of the workspace, and hands all of them to the plan.
  void finish(Plan& plan) &&;

 private:
  void add_ports(std::span<const Model::Port> ports, Plan::Buffer::Kind kind);
  size_t buffer_for(TensorId tensor, size_t step);

  const Outline& outline_;
  std::map<TensorId, const Task*> producers_;
  std::map<TensorId, size_t> numbers_;  ///< Of the tensors that have a buffer by now.
  std::vector<Plan::Buffer> buffers_;
};

}  // namespace whet
