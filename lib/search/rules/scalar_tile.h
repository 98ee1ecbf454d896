// The register tile of a core that runs its instructions in order, where each sum is a scalar.
// There is no latency to hide, so the best tile is the one with the fewest instructions that spills
// none of its registers.
#pragma once

#include "rules.h"

namespace whet::rules {

bool has_scalar_tile(const Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors);

/// A tile's width counts columns, and its height rows.
class ScalarTileModel {
 public:
  ScalarTileModel(const Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors);

  /// The most sums that are worth a trial, at that width.
  int64_t room(int64_t width) const { return width * heights(width).back(); }
  Options widths() const;
  Options heights(int64_t width) const;
  int64_t best_width() const;
  int64_t best_height(int64_t width) const;

 private:
  /// What one operand of one product takes.
  struct Operand {
    int64_t registers = 1;
    double instructions = 1;
  };

  static Operand operand_of(const Intrinsic* intrinsic, DType Intrinsic::* type);
  int64_t spare_registers(int64_t width, int64_t height) const;
  /// The instructions that fetch the operands of one term, in all tiles and in one.
  double cost(int64_t width, int64_t height) const;
  double tile_cost(int64_t width, int64_t height) const;

  const Vectors& vectors_;
  int64_t registers_;
  Operand broadcast_;
  Operand stationary_;
  int64_t columns_;
  int64_t rows_;
  int64_t rows_in_reach_;
};

}  // namespace whet::rules
