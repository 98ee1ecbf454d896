#include <algorithm>

#include "passes.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// A table repeats elements where windows overlap or a fused loop wraps around. Past this much
/// growth, the constant is read as it lies.
constexpr double most_growth = 16;
constexpr double growth_allowance = 16384;

/// Processors gather 32-bit elements only, so small tables of narrower ones are widened.
constexpr int64_t largest_widened_table = 4096;
constexpr int64_t fewest_shuffled_bytes = 16;

class Packer {
 public:
  Packer(const Nest& nest, Constants& constants, bool fills_lanes)
      : constants_(constants),
        fills_lanes_(fills_lanes),
        loops_(constants.schedule().loops_through(nest)),
        widens_(nest.dot() != nullptr && nest.dot()->stores_widened),
        result_(nest.result),
        lanes_(iterations(nest.loops_of(Loop::Kind::Vector))) {
    // Neighbouring threads are to read neighbouring elements, as lanes do.
    const auto depth = [&](const Loop& loop) {
      const bool is_thread = loop.kind == Loop::Kind::Thread && nest.threads_per_iteration() == 1;
      return loop.is_lanes() ? 2 : static_cast<int>(is_thread);
    };
    std::ranges::stable_sort(loops_, {}, depth);
  }

  Expr pack(const Expr& expr) {
    return replace(expr, [&](const Expr& node) -> std::optional<Expr> {
      if (constants_.schedule().is_constant(node)) {
        return worth_packing(node) ? table_of(node) : std::nullopt;
      }
      return node->op == Op::Load && node->access.is_gather() ? widened_gather(node) : std::nullopt;
    });
  }

 private:
  /// Widening an integer at run time costs an instruction, and halves the traffic.
  bool worth_packing(const Expr& node) const {
    const bool widening = node->op == Op::Cast &&
                          size_of(node->type) > size_of(node->operands[0]->type) &&
                          node->operands[0]->type != DType::F16;
    return !loads_in(node).empty() && (!widening || (widens_ && size_of(node->type) == 2));
  }

  std::optional<Expr> table_of(const Expr& node) {
    // A table that varies between lanes has all of them, to be read with one plain load.
    std::vector<Var> vars = vars_used({&node, 1}, loops_);
    const auto is_used = [&](const Loop& loop) { return std::ranges::count(vars, loop.var) > 0; };
    const auto is_vector = [](const Loop& loop) { return loop.kind == Loop::Kind::Vector; };
    const bool in_lanes = fills_lanes_ && std::ranges::any_of(loops_, [&](const Loop& loop) {
                            return is_vector(loop) && is_used(loop);
                          });
    std::vector<Var> dimensions;
    double size = 1;
    for (const Loop& loop : loops_) {
      if (is_used(loop) || (in_lanes && is_vector(loop) && loop.is_spatial())) {
        dimensions.push_back(loop.var);
        size *= static_cast<double>(loop.var.extent);
      }
    }
    double sources = 0;
    for (const Expr& read : loads_in(node)) {
      sources += static_cast<double>(constants_[read->access.tensor].size());
    }
    if (size > (most_growth * sources) + growth_allowance) {
      return std::nullopt;
    }
    return constants_.look_up(constants_.tabulate(node, dimensions), dimensions);
  }

  /// Shuffles beat a gather where there are enough bytes: results are put together for that.
  bool is_shuffled(const Expr& node) const {
    return key_of_byte_table(node) &&
           (node.identity() == result_.identity() || lanes_ >= fewest_shuffled_bytes);
  }

  std::optional<Expr> widened_gather(const Expr& node) {
    const Buffer table = constants_.schedule()[node->access.tensor];
    if (table.kind != Buffer::Kind::Constant || size_of(node->type) >= 4 || is_float(node->type) ||
        table.type.elements() > largest_widened_table || is_shuffled(node)) {
      return std::nullopt;
    }
    Access access = node->access;
    access.tensor = constants_.add(
        Tensor::of_words({DType::I32, table.type.shape}, constants_[access.tensor].words()));
    return cast(node->type, pack(load(DType::I32, access)));
  }

  Constants& constants_;
  bool fills_lanes_;
  std::vector<Loop> loops_;
  bool widens_;
  Expr result_;
  int64_t lanes_;
};

}  // namespace

void pack_constants(Nest& nest, Constants& constants) {
  // The operands of a matrix instruction have only their own side's lanes, and a thread of a warp
  // has only a few.
  const Dot* dot = nest.dot();
  const auto is_side = [&](const Expr& expr) {
    return dot != nullptr && dot->intrinsic->rows > 1 &&
           std::ranges::count(dot->operands, expr.identity(), &Expr::identity) > 0;
  };
  nest.transform([&](const Expr& expr) {
    return Packer(nest, constants, !is_side(expr) && nest.threads_per_iteration() == 1).pack(expr);
  });
}

}  // namespace whet
