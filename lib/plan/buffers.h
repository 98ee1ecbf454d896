#pragma once

#include <map>
#include <vector>

#include "whet/plan/plan.h"

namespace whet {

/// Gives tensors their buffers as the course goes on, and keeps track of how long each is needed.
class Buffers {
 public:
  Buffers(const Model& model, const Outline& outline, size_t moments);

  /// One of the flow's, with its number in the plan. These come before all that follows.
  void add_constant(TensorId tensor, const Tensor& values, size_t constant);
  /// Where a tensor lies that is read or written at `moment`. Moments must come in order.
  Plan::Location locate(TensorId tensor, size_t moment);
  /// Returns the buffer's number.
  size_t add_scratch(const std::string& name, int64_t bytes, size_t moment);
  /// Lets the step's output run into those of its inputs that turn out to die there.
  void allow_overlap(const Plan::Step& step, size_t moment);

  void start_loop(size_t moment) { open_loops_.push_back(moment); }
  void end_loop(size_t moment);

  /// Places the buffers of the workspace, and hands all of them to the plan.
  void finish(Plan& plan) &&;

 private:
  /// Who makes a tensor, and how much room it needs.
  struct Origin {
    std::string name;
    int64_t bytes = 0;
  };

  struct Overlap {
    size_t moment = 0;
    size_t output = 0;
    size_t input = 0;
    int64_t lead = 0;  ///< Between the starts of the two buffers.
  };

  Leads leads_from(size_t first_buffer) const;
  void note_origins(const Model& model);
  Plan::Buffer& add_lasting(Plan::Buffer::Kind kind, TensorId tensor, const Origin& origin);
  size_t buffer_for(TensorId tensor, size_t moment);

  const Outline& outline_;
  size_t last_moment_;
  std::map<TensorId, Origin> origins_;
  std::map<TensorId, size_t> numbers_;  ///< Of the tensors that have a buffer by now.
  std::vector<Plan::Buffer> buffers_;
  std::vector<Overlap> overlaps_;
  std::vector<size_t> open_loops_;                ///< Where each starts.
  std::vector<std::pair<size_t, size_t>> loops_;  ///< Starts and ends, the inner loops first.
};

}  // namespace whet
