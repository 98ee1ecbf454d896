#include "scalar_tile.h"

#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// A pointer to each operand, the loop's end, and the second of a pair of loads.
constexpr int64_t registers_for_loop = 4;
/// What is left of a loop's own instructions for each term, once it is unrolled.
constexpr double cost_of_loop = 1;
/// The longest side of a tile. Its code grows with its area, and gains ever less.
constexpr int64_t longest_side = 8;
/// An instruction that takes its operands from vectors adds only to every second register.
constexpr int64_t most_sums_of_vectors = 6;

/// In bytes: how far past its pointer a pair of words can be loaded, less what unrolling takes.
constexpr int64_t reach_of_pairs = 960;

/// The rows of a widened input that one pointer serves.
int64_t rows_in_reach(const Anatomy& anatomy, const Vectors& vectors) {
  if (!vectors.rows || vectors.intrinsic == nullptr || !vectors.intrinsic->interleaves_right()) {
    return longest_side;
  }
  const int64_t stride = std::abs(anatomy.reads.front().stride(*vectors.rows).value_or(0));
  return 1 + (reach_of_pairs / std::max<int64_t>(stride * size_of(vectors.intrinsic->left), 1));
}

}  // namespace

bool has_scalar_tile(const Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors) {
  return sketch.capabilities().runs_in_order && vectors.lanes == 1 && vectors.columns &&
         !vectors.reduces_lanes() && !anatomy.reducing.empty() &&
         (anatomy.has_integer_sums || !sketch.capabilities().has_float_registers);
}

ScalarTileModel::ScalarTileModel(const Sketch& sketch, const Anatomy& anatomy,
                                 const Vectors& vectors)
    : vectors_(vectors),
      registers_(sketch.resources().scalar_registers - registers_for_loop),
      broadcast_(operand_of(vectors.intrinsic, &Intrinsic::left)),
      stationary_(operand_of(vectors.intrinsic, &Intrinsic::right)),
      columns_(vectors.columns->extent()),
      rows_(vectors.rows ? vectors.rows->extent() : 1),
      rows_in_reach_(rows_in_reach(anatomy, vectors)) {}

ScalarTileModel::Operand ScalarTileModel::operand_of(const Intrinsic* intrinsic,
                                                     DType Intrinsic::* type) {
  if (intrinsic == nullptr) {
    return {};
  }
  if (intrinsic->call == Intrinsic::Call::Plain) {
    return {.registers = 0};  // It lies in a vector.
  }
  // Whatever it is stored as, it is multiplied as pairs of halfwords. Each pair of bytes is
  // widened.
  const int64_t pairs = intrinsic->group / 2;
  return {pairs, size_of(intrinsic->*type) == 1 ? 1 + static_cast<double>(pairs) : 1};
}

int64_t ScalarTileModel::spare_registers(int64_t width, int64_t height) const {
  const int64_t sums = width * height;
  if (stationary_.registers == 0) {
    return most_sums_of_vectors - sums;
  }
  if (!vectors_.is_contraction) {
    return registers_ - (2 * sums);  // A window holds on to its inputs for the next tap.
  }
  // A single row has its weights loaded for two columns at once.
  const int64_t held = (height > 1 ? width : std::min<int64_t>(width, 2)) * stationary_.registers;
  return registers_ - sums - held - broadcast_.registers;
}

Options ScalarTileModel::widths() const {
  Options options = from_to(1, std::min(columns_, longest_side));
  std::erase_if(options, [&](int64_t width) { return width > 1 && spare_registers(width, 1) < 0; });
  return options;
}

/// The estimate may be off by a register, so the search may try one row more.
Options ScalarTileModel::heights(int64_t width) const {
  Options options = from_to(1, std::min(rows_, longest_side));
  std::erase_if(options, [&](int64_t height) {
    return height > 1 && spare_registers(width, height - 1) < 0;
  });
  return options;
}

int64_t ScalarTileModel::best_width() const {
  // A window's columns have no operand in common.
  if (!vectors_.is_contraction && rows_ > 1) {
    return 1;
  }
  return std::ranges::min(widths(), {},
                          [&](int64_t width) { return cost(width, best_height(width)); });
}

int64_t ScalarTileModel::best_height(int64_t width) const {
  Options options = heights(width);
  std::erase_if(options, [&](int64_t height) {
    return height > rows_in_reach_ || (height > 1 && spare_registers(width, height) < 0);
  });
  return std::ranges::min(options, {}, [&](int64_t height) { return cost(width, height); });
}

double ScalarTileModel::cost(int64_t width, int64_t height) const {
  // A smaller tile at an edge is a second copy of the code, which has to save this much.
  constexpr double price_of_tail = 1.12;
  const auto along = [](int64_t extent, int64_t size, const auto& cost_of) {
    const int64_t whole = extent / size;
    const double sum = static_cast<double>(whole) * cost_of(size);
    return extent % size == 0 ? sum : price_of_tail * (sum + cost_of(extent % size));
  };
  return along(columns_, width, [&](int64_t columns) {
    return along(rows_, height, [&](int64_t rows) { return tile_cost(columns, rows); });
  });
}

double ScalarTileModel::tile_cost(int64_t width, int64_t height) const {
  return cost_of_loop + (static_cast<double>(width) * stationary_.instructions) +
         (static_cast<double>(height) * broadcast_.instructions);
}

}  // namespace whet::rules
