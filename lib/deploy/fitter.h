#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "whet/deploy/build.h"

namespace whet {

/// One way to compile a step.
struct Way {
  Selection selection;
  Implementation implementation;
  double us = 0;
  int64_t output_bytes = 0;

  /// The workspace that it needs beside its inputs, if they all die.
  int64_t scratch() const;
  /// Of its code and weights, roughly.
  double size() const;
};

/// Keeps one way for each step of a build, and moves steps to others.
class Fitter {
 public:
  Fitter(const Build& build, const Model& model, const Source& source, const Deadline& deadline);

  Build build() const;
  // Estimates for all steps together.
  double us() const;
  double size() const;

  /// Moves the step that needs the most, of those that can need less. Returns whether there is one.
  bool save_workspace();
  /// Moves steps until they should have saved `bytes`. Returns whether any could.
  bool save_size(double bytes, bool keeps_scratch);
  /// Moves steps that have given up speed back to quicker ways, wherever `still_fits` holds then.
  void regain_speed(const std::function<bool()>& still_fits);

 private:
  struct Move {
    size_t step = 0;
    size_t way = 0;
  };

  const Way& at(const Move& move) const { return ways_[move.step][move.way]; }
  const Way& current(size_t step) const { return at({step, taken_[step]}); }
  std::vector<Move> moves() const;
  bool make(const std::optional<Move>& move);

  const Build& start_;
  std::vector<int64_t> tensor_bytes_;
  std::vector<std::vector<Way>> ways_;
  std::vector<size_t> taken_;
};

}  // namespace whet
