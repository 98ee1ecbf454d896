#pragma once

#include <map>
#include <span>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// The values of a schedule's constants, and of those that lowering derives from them.
class Constants {
 public:
  /// Tables that are added become buffers of the schedule.
  Constants(Schedule& schedule, std::span<const Tensor> parameters, const Deadline& deadline);

  const Schedule& schedule() const { return schedule_; }
  const Tensor& operator[](TensorId id) const { return values_.at(id); }

  /// A constant expression at all values of `vars`, summed over `summed` if there are any.
  Tensor tabulate(const Expr& expr, std::span<const Var> vars,
                  std::span<const Var> summed = {}) const;
  /// Reads a table that has a dimension for each of `vars`. A uniform one becomes a literal.
  Expr look_up(const Tensor& table, std::span<const Var> vars);
  TensorId add(const Tensor& tensor);
  /// Loads of these i32, which no later pass takes for constants and folds into the code.
  std::vector<Expr> hide(const std::vector<Word>& words);

 private:
  Schedule& schedule_;
  Deadline deadline_;
  std::map<TensorId, Tensor> values_;
};

}  // namespace whet::lowering
