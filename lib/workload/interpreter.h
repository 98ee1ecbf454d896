#pragma once

#include <vector>

#include "whet/workload/evaluate.h"

namespace whet {

/// Evaluates a stage's body for a run of points at a time, one node after another. Packing weights
/// goes through here too, so a point must cost nanoseconds.
class Interpreter {
 public:
  /// Work for one thread is at least this many points, which pays for making an Interpreter.
  static constexpr int64_t points_in_share = 1 << 16;

  Interpreter(const Stage& stage, const TensorLookup& tensors, const Deadline& deadline = {});

  /// Calls `take` with the body's value at each point from `first` up to `end`. Points are numbered
  /// in row-major order over all the axes. Throws OutOfTime.
  template <typename Take>
  void for_each(int64_t first, int64_t end, Take take) {
    for (; first < end; first += run_length) {
      for (const Word value : run(first, std::min(run_length, end - first))) {
        take(value);
      }
    }
  }

 private:
  static constexpr int64_t run_length = 512;
  /// A value at each of a run of consecutive points.
  using Column = std::vector<int64_t>;

  struct Step {
    Expr node;
    const Tensor* tensor = nullptr;
    std::optional<Index> offset;  ///< Of a load that needs no test of its subscripts.
    std::vector<size_t> children;
    Column values;
  };

  const Column& run(int64_t first, int64_t count);
  void locate(int64_t first);
  Column column_of(const Index& index) const;
  /// Where a load reads. Negative where the point is outside.
  Column offsets_of(const Step& step) const;
  void read(Step& step) const;
  void compute(Step& step) const;

  Deadline deadline_;
  std::vector<Var> axes_;
  std::vector<Column> coordinates_;
  std::vector<Step> steps_;
  int64_t count_ = 0;
};

}  // namespace whet
