#pragma once

#include "whet/graph/graph.h"

namespace whet::tflite {

/// The boxes that a suppression has kept, as a list of indices that ends in -1s. TFLite's operators
/// report them in tensors of a fixed size, which end in zeros.
class Kept {
 public:
  Kept(Graph& graph, Value indices) : graph_(graph), indices_(std::move(indices)) {}

  /// A vector with `width` values for each place. `of_box` takes the box's index and the column.
  Value each(const std::function<Expr(const Expr&, const Index&)>& of_box,
             const Size& width = 1) const;
  /// A vector of one number.
  Value count(DType type) const;

 private:
  Graph& graph_;
  Value indices_;
};

}  // namespace whet::tflite
