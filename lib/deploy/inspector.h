#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "link_check.h"

namespace whet {

/// The two halves of the check for one edition of a library, as far as a machine and inputs for
/// them can be had.
class Inspector {
 public:
  /// It runs on the first of the `checkers` that can execute the target.
  Inspector(const Model& model, const Source& source, std::span<const WorkerOptions> checkers);

  /// Both throw WrongCode.
  void inspect(Build& build);
  void inspect(const Build& build, const Program& library);

  bool is_checking() const { return worker_.has_value(); }
  /// Why it is not, if it was meant to be.
  const std::string& obstacle() const { return obstacle_; }

 private:
  void give_up(const std::string& reason);
  void attempt(const std::function<void(Worker&)>& half);

  const Model& model_;
  const Source& source_;
  std::optional<Worker> worker_;
  std::vector<Witness> witnesses_;
  std::string obstacle_;
};

}  // namespace whet
