// Such a stage is a batch of matrix products, once its axes are sorted by which factor uses them.
// The interpreter evaluates each factor once for each element of its matrix, and plain loops do
// the multiplying. Terms are rounded and added as they are point by point, and in the same order.
#include "products.h"

#include <array>
#include <utility>

#include <tbb/parallel_for.h>

#include "interpreter.h"
#include "whet/support/arithmetic.h"
#include "whet/support/rope.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// So many rows are summed side by side, which the C++ compiler turns into vector code.
constexpr int64_t rows_in_block = 16;
/// With fewer, the table of columns would be nearly as large as the work that it saves.
constexpr int64_t fewest_rows = 4;

struct FloatArithmetic {
  using Factor = float;
  using Sum = double;

  static Factor factor_of(Word word) { return float_of(word); }
  static Word word_of_sum(Sum sum) { return word_of(static_cast<float>(sum)); }
};

/// Unsigned, so that it wraps.
struct IntegerArithmetic {
  using Factor = uint32_t;
  using Sum = uint32_t;

  static Factor factor_of(Word word) { return static_cast<Factor>(word); }
  static Word word_of_sum(Sum sum) { return static_cast<int32_t>(sum); }
};

/// Spatial axes, whose points are numbered in row-major order.
struct Axes {
  std::vector<Var> vars;

  int64_t points() const { return element_count(extents_of(vars)); }

  /// How far a point moves through an array with `strides`.
  int64_t offset_of(int64_t point, const Shape& strides) const {
    int64_t offset = 0;
    for (auto var = vars.rbegin(); var != vars.rend(); ++var) {
      offset += point % var->extent * strides[static_cast<size_t>(var->id)];
      point /= var->extent;
    }
    return offset;
  }
};

/// One factor, and the axes that the other does not use.
struct Side {
  Expr factor;
  Axes own;
};

struct Product {
  Axes batch;    ///< Used by both factors.
  Side rows;     ///< The side with more points. It is evaluated a block at a time.
  Side columns;  ///< It is evaluated beforehand.
};

Product product_of(const Stage& stage) {
  Product product{.rows = {stage.body->operands[0]}, .columns = {stage.body->operands[1]}};
  const std::vector<Var> axes = stage.axes();
  for (const Var& axis : std::span(axes).first(stage.shape.size())) {
    if (!uses(product.columns.factor, axis.id)) {
      product.rows.own.vars.push_back(axis);
    } else if (!uses(product.rows.factor, axis.id)) {
      product.columns.own.vars.push_back(axis);
    } else {
      product.batch.vars.push_back(axis);
    }
  }
  if (product.rows.own.points() < product.columns.own.points()) {
    std::swap(product.rows, product.columns);
  }
  return product;
}

template <typename Arithmetic>
class Multiplier {
 public:
  Multiplier(const Stage& stage, Product product, const TensorLookup& tensors,
             const Deadline& deadline)
      : stage_(stage),
        product_(std::move(product)),
        tensors_(tensors),
        deadline_(deadline),
        strides_(dense_strides(stage.shape)),
        terms_(element_count(stage.reduction)),
        rows_(product_.rows.own.points()),
        columns_(product_.columns.own.points()),
        result_(zero_bytes(stage.type().bytes(), deadline)) {}

  Tensor multiply() && {
    tabulate_columns();
    const Stage matrices = matrices_of(product_.rows);
    const int64_t blocks = ceil_div(rows_, rows_in_block);
    const int64_t points_in_block = rows_in_block * columns_ * terms_;
    const Range all(0, product_.batch.points() * blocks,
                    ceil_div(Interpreter::points_in_share, points_in_block));
    tbb::parallel_for(all, [&](const Range& share) {
      Interpreter factor(matrices, tensors_, deadline_);
      std::vector<Slice> block(terms_);
      for (int64_t number = share.begin(); number < share.end(); ++number) {
        multiply_block(factor, number / blocks, number % blocks * rows_in_block, block);
      }
    });
    return {stage_.type(), std::move(result_)};
  }

 private:
  using Range = tbb::blocked_range<int64_t>;
  using Factor = Arithmetic::Factor;
  /// One term's factor in each row of a block.
  using Slice = std::array<Factor, rows_in_block>;
  using Sums = std::array<typename Arithmetic::Sum, rows_in_block>;

  /// The factor over the batch, its own axes and the terms, in that order.
  Stage matrices_of(const Side& side) const {
    const std::vector<Var> all = stage_.axes();
    std::vector<Var> axes = product_.batch.vars;
    axes.insert(axes.end(), side.own.vars.begin(), side.own.vars.end());
    return stage_over(side.factor, axes, std::span(all).subspan(stage_.shape.size()));
  }

  void tabulate_columns() {
    const Stage matrices = matrices_of(product_.columns);
    table_.resize(product_.batch.points() * columns_ * terms_);
    const Range all(0, std::ssize(table_), Interpreter::points_in_share);
    tbb::parallel_for(all, [&](const Range& share) {
      Factor* next = &table_[share.begin()];
      Interpreter(matrices, tensors_, deadline_)
          .for_each(share.begin(), share.end(),
                    [&](Word value) { *next++ = Arithmetic::factor_of(value); });
    });
  }

  void multiply_block(Interpreter& factor, int64_t matrix, int64_t first_row,
                      std::vector<Slice>& block) {
    const int64_t count = std::min(rows_in_block, rows_ - first_row);
    const int64_t first_point = ((matrix * rows_) + first_row) * terms_;
    int64_t row = 0;
    int64_t term = 0;
    factor.for_each(first_point, first_point + (count * terms_), [&](Word value) {
      block[term][row] = Arithmetic::factor_of(value);
      if (++term == terms_) {
        term = 0;
        ++row;
      }
    });

    std::array<int64_t, rows_in_block> row_offsets{};
    for (row = 0; row < count; ++row) {
      row_offsets[row] = product_.batch.offset_of(matrix, strides_) +
                         product_.rows.own.offset_of(first_row + row, strides_);
    }
    for (int64_t column = 0; column < columns_; ++column) {
      const Sums sums = sum_products(block, &table_[((matrix * columns_) + column) * terms_]);
      const int64_t column_offset = product_.columns.own.offset_of(column, strides_);
      for (row = 0; row < count; ++row) {
        write_word(result_.data(), stage_.body->type, row_offsets[row] + column_offset,
                   Arithmetic::word_of_sum(sums[row]));
      }
    }
  }

  static Sums sum_products(std::span<const Slice> block, const Factor* column) {
    Sums sums{};
    for (const Slice& slice : block) {
      const Factor other = *column++;
      for (int64_t row = 0; row < rows_in_block; ++row) {
        sums[row] += slice[row] * other;
      }
    }
    return sums;
  }

  const Stage& stage_;
  Product product_;
  const TensorLookup& tensors_;
  Deadline deadline_;
  Shape strides_;  ///< Of the result.
  int64_t terms_;
  int64_t rows_;
  int64_t columns_;
  std::vector<Factor> table_;  ///< The columns' factor.
  std::string result_;
};

}  // namespace

std::optional<Tensor> evaluate_as_product(const Stage& stage, const TensorLookup& tensors,
                                          const Deadline& deadline) {
  const DType type = stage.body->type;
  if (!stage.reduces() || stage.reducer != Reducer::Sum || stage.body->op != Op::Mul ||
      (type != DType::F32 && type != DType::I32) || stage.points() == 0) {
    return std::nullopt;
  }
  const Product product = product_of(stage);
  if (product.rows.own.points() < fewest_rows) {
    return std::nullopt;
  }
  return type == DType::F32
             ? Multiplier<FloatArithmetic>(stage, product, tensors, deadline).multiply()
             : Multiplier<IntegerArithmetic>(stage, product, tensors, deadline).multiply();
}

}  // namespace whet
