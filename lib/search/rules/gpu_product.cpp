// Every product is made a batch of matrix products, by fusing its axes of each role. Each side is
// then split three ways: among blocks, among a block's workers, and into a worker's register tile.
// A worker is a warp on tensor cores, and otherwise a thread.
#include <algorithm>
#include <array>

#include "rules/gpu.h"
#include "whet/schedule/primitives.h"
#include "whet/support/arithmetic.h"
#include "whet/target/gpu.h"

namespace whet::rules {
namespace {

constexpr int64_t most_threads = 256;
constexpr int64_t usual_shared_bytes = 64 << 10;

/// The rows of the result or its columns, and the operand that moves with them.
struct Side {
  std::string name;
  const Read* read = nullptr;
  std::vector<Loop> axes;
  int64_t atom = 1;  ///< What one instruction covers.
  int64_t tiles = 1;
  int64_t workers = 1;

  std::string blocks_loop;
  Names workers_loop;
  Names tiles_loop;
  Names atom_loop;

  int64_t atoms() const { return ceil_div(iterations(axes), atom); }
  int64_t per_block() const { return atom * tiles * workers; }
  int64_t blocks() const { return ceil_div(iterations(axes), per_block()); }
};

class ProductTiler {
 public:
  ProductTiler(Sketch& sketch, const Anatomy& anatomy)
      : sketch_(sketch),
        anatomy_(anatomy),
        stage_(anatomy.stage),
        sides_{{{"row", &anatomy.reads.front()}, {"column", &anatomy.reads.back()}}} {
    for (const Loop& axis : anatomy.spatial) {
      const bool moves_first = sides_[0].read->uses(axis);
      (moves_first == sides_[1].read->uses(axis) ? batch_ : sides_[moves_first ? 0 : 1].axes)
          .push_back(axis);
    }
    // Columns are the side that lies innermost in the result.
    if (!sides_[0].axes.empty() && anatomy.store.stride(sides_[0].axes.back().var.id) == 1) {
      std::swap(sides_[0].axes, sides_[1].axes);
      std::swap(sides_[0].read, sides_[1].read);
    }
  }

  bool run() {
    const auto reused =
        std::ranges::count_if(sides_, [](const Side& side) { return !side.axes.empty(); });
    if (reused == 0 || !sketch_.choose_flag(stage_, "tiled", reused == 2)) {
      return false;
    }
    fuse_axes();
    choose_instruction();
    prefer_sizes();
    for (Side& side : sides_) {
      split_side(side);
    }
    split_depth();
    arrange();
    cache_operands();
    return true;
  }

 private:
  int64_t group() const { return intrinsic_ != nullptr ? intrinsic_->group : 1; }
  int64_t blocks() const { return iterations(batch_) * sides_[0].blocks() * sides_[1].blocks(); }
  const Nest& nest() const { return sketch_.schedule().nest(stage_); }

  void fuse_axes() {
    sketch_.order(stage_, joined({names_of(batch_), names_of(sides_[0].axes),
                                  names_of(sides_[1].axes), names_of(anatomy_.reducing)}));
    depth_loop_ = sketch_.fuse(stage_, names_of(anatomy_.reducing));
    for (Side& side : sides_) {
      side.blocks_loop = side.axes.empty() ? "" : sketch_.fuse(stage_, names_of(side.axes));
    }
    // An axis of extent 1 is not in the workload, so it is split off the other side.
    for (size_t i = 0; i < sides_.size(); ++i) {
      if (sides_[i].axes.empty()) {
        sides_[i].blocks_loop = "one";
        sketch_.step("split {0} {1} 1 -> {1} one", stage_, sides_[1 - i].blocks_loop);
      }
    }
  }

  void choose_instruction() {
    const auto fitting = std::ranges::find_if(intrinsics(), [&](const Intrinsic& row) {
      // The operands must fit as they are, and in the order of the sides.
      return row.call == Intrinsic::Call::Warp &&
             missing_features(sketch_.target(), row.features).empty() &&
             row.left == type_of(*sides_[0].read) && row.right == type_of(*sides_[1].read) &&
             primitives::matches(sketch_.schedule(), nest(), row);
    });
    if (fitting != intrinsics().end() && sketch_.choose_flag(stage_, "tensor_cores", true)) {
      intrinsic_ = &*fitting;
      threads_ = gpu::warp_size;
      sides_[0].atom = intrinsic_->rows;
      sides_[1].atom = intrinsic_->lanes / intrinsic_->rows;
    } else {
      sides_[1].atom = std::min<int64_t>(power_of_two_above(iterations(sides_[1].axes)), 4);
    }
  }

  DType type_of(const Read& read) const {
    return sketch_.schedule()[sketch_.schedule().tensor(read.tensor)].type.dtype;
  }

  /// Of a worker: 128 accumulators in each thread on tensor cores, and 64 without.
  int64_t most_tiles(const Side& side) const {
    const int64_t span =
        intrinsic_ != nullptr ? 64 : 32 / std::max(size_of(nest().reduction->initial->type), 4);
    return std::min(span / side.atom, power_of_two_above(side.atoms()));
  }

  /// Starts from blocks of 128 x 128, which reuse the most, and shrinks them until there are
  /// enough.
  void prefer_sizes() {
    for (Side& side : sides_) {
      side.tiles = most_tiles(side);
      side.workers = std::min(intrinsic_ != nullptr ? 2 : int64_t{16},
                              power_of_two_above(ceil_div(side.atoms(), side.tiles)));
    }
    const int64_t smallest = intrinsic_ != nullptr ? 16 : 8;
    while (blocks() < sketch_.resources().multiprocessors) {
      Side& longer = sides_[sides_[0].per_block() >= sides_[1].per_block() ? 0 : 1];
      if (longer.per_block() <= 2 * smallest) {
        break;
      }
      (longer.tiles > 1 ? longer.tiles : longer.workers) /= 2;
    }
  }

  void split_side(Side& side) {
    const Decided tiles =
        sketch_.choose(stage_, side.name + "_tiles", doubling(1, most_tiles(side)), side.tiles);
    const int64_t most_workers =
        std::min({power_of_two_above(ceil_div(side.atoms(), tiles.value)), most_threads / threads_,
                  int64_t{intrinsic_ != nullptr ? 4 : 32}});
    const Decided workers =
        sketch_.choose(stage_, side.name + "_workers", doubling(1, most_workers), side.workers);
    side.tiles = tiles.value;
    side.workers = workers.value;
    threads_ *= workers.value;
    side.atom_loop = sketch_.split_off(stage_, side.blocks_loop, side.atom, side.name);
    side.tiles_loop = sketch_.split_off(stage_, side.blocks_loop, tiles, side.name + "_tile");
    side.workers_loop = sketch_.split_off(stage_, side.blocks_loop, workers, side.name + "_worker");
  }

  /// Into what one instruction sums, what one filling of the caches holds, and what warps share.
  void split_depth() {
    const int64_t groups = ceil_div(iterations(anatomy_.reducing), group());
    const bool is_small = sides_[0].tiles * sides_[1].tiles <= 4;
    const int64_t most_sharers =
        intrinsic_ != nullptr && is_small ? std::min(most_threads / threads_, groups / 2) : 1;
    const Decided sharers =
        sketch_.choose(stage_, "sharers", doubling(1, most_sharers),
                       std::min(sketch_.resources().multiprocessors / blocks(), groups / 8));
    const int64_t longest = std::min(power_of_two_above(ceil_div(groups, sharers.value)),
                                     intrinsic_ != nullptr ? 4 : int64_t{16});
    const Decided steps =
        sketch_.choose(stage_, "steps", doubling(1, longest), intrinsic_ != nullptr ? 2 : 8);
    threads_ *= sharers.value;
    group_loop_ = sketch_.split_off(stage_, depth_loop_, group(), "group");
    steps_loop_ = sketch_.split_off(stage_, depth_loop_, steps, "step");
    sharers_loop_ = sketch_.split_off(stage_, depth_loop_, sharers, "sharer");
  }

  void arrange() {
    const auto& [rows, columns] = sides_;
    const Names threads = joined({rows.workers_loop, columns.workers_loop, sharers_loop_});
    const Names unrolled = joined({steps_loop_, rows.tiles_loop, columns.tiles_loop});
    const Names vector = joined({rows.atom_loop, columns.atom_loop});
    const Names inner = joined({threads, {depth_loop_}, unrolled, vector, group_loop_});
    sketch_.order(stage_, joined({{rows.blocks_loop, columns.blocks_loop}, inner}));
    Names blocks = names_of(nest().loops);
    blocks.resize(blocks.size() - inner.size());
    sketch_.bind(stage_, "blocks", blocks);
    sketch_.bind(stage_, "threads", threads);
    sketch_.mark("unroll", stage_, unrolled);
    sketch_.mark("vectorize", stage_, {vector.rbegin(), vector.rend()});
    if (intrinsic_ != nullptr) {
      sketch_.step("tensorize {} group {}", stage_, intrinsic_->name);
    }
  }

  void cache_operands() {
    const Names depth = joined({sharers_loop_, steps_loop_, group_loop_});
    bool is_any_cached = false;
    for (const Side& side : sides_) {
      const std::string& tensor = side.read->tensor;
      const Names own = joined({side.workers_loop, side.tiles_loop, side.atom_loop});
      // Tensor cores read rows along the depth. Threads read vectors along their side.
      const std::array dimensions{intrinsic_ != nullptr ? own : depth,
                                  intrinsic_ != nullptr ? depth : own};
      const std::string instruction =
          fmt::format("cache_read {} {} shared {} {} / {}", stage_, tensor, depth_loop_,
                      fmt::join(dimensions[0], " "), fmt::join(dimensions[1], " "));
      if (!sketch_.choose_flag(stage_, tensor + ".shared", true) || !sketch_.attempt(instruction)) {
        continue;
      }
      is_any_cached = true;
      const std::string cache = fmt::format("{}.{}", stage_, tensor);
      fill_cooperatively(sketch_, cache, nest().threads());
      // Rows of an odd number of 16-byte pieces start in different banks.
      const int64_t gap = gpu::widest_access / side.read->element_bytes;
      const int64_t row = sketch_.schedule().nest(cache).store.shape().back();
      if (row % (2 * gap) == 0 && sketch_.choose_flag(stage_, tensor + ".padded", true)) {
        sketch_.step("pad_rows {} {}", cache, gap);
      }
    }
    if (is_any_cached) {
      choose_stages();
    }
  }

  void choose_stages() {
    // The area in which warps exchange their sums is counted as part of a stage, to be safe.
    const int64_t bytes = sketch_.schedule().shared_bytes(nest());
    const int64_t most = std::min({sketch_.resources().shared_bytes / bytes,
                                   nest().loop(depth_loop_).var.extent, int64_t{5}});
    const Decided stages = sketch_.choose(stage_, "stages", from_to(1, most),
                                          std::clamp<int64_t>(usual_shared_bytes / bytes, 2, 3));
    if (stages.value > 1) {
      sketch_.step("pipeline {} {} {}", stage_, depth_loop_, stages.text);
    }
  }

  Sketch& sketch_;
  const Anatomy& anatomy_;
  const std::string& stage_;
  std::array<Side, 2> sides_;
  std::vector<Loop> batch_;
  const Intrinsic* intrinsic_ = nullptr;
  int64_t threads_ = 1;  ///< In a block, so far.
  std::string depth_loop_;
  Names sharers_loop_;
  Names steps_loop_;
  Names group_loop_;
};

}  // namespace

bool tile_product(Sketch& sketch, const Anatomy& anatomy) {
  return anatomy.is_product && !anatomy.reducing.empty() && ProductTiler(sketch, anatomy).run();
}

}  // namespace whet::rules
