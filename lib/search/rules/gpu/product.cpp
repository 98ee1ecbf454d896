// Every product is made a batch of matrix products, by fusing its axes of each role. The rows and
// the columns, its two sides, are then each split three ways: among blocks, among a block's
// workers, and into a worker's atoms. A worker is a warp on tensor cores, and otherwise a thread.
// An atom is what it computes at once: an intrinsic's matrix, or a vector.
#include <algorithm>
#include <array>

#include "rules/gpu/rules.h"
#include "whet/schedule/primitives.h"
#include "whet/support/arithmetic.h"
#include "whet/target/gpu.h"

namespace whet::rules {
namespace {

/// The sizes that suit a kind of worker. All are guesses.
struct WorkerSizes {
  int64_t usual_workers;  ///< Along a side of a block.
  int64_t most_workers;
  int64_t shortest_side;  ///< A block's side is not halved below this many elements, by default.
  int64_t usual_groups;   ///< That a worker sums for each filling of the shared caches.
  int64_t most_groups;
};

constexpr WorkerSizes warp_sizes{.usual_workers = 2,
                                 .most_workers = 4,
                                 .shortest_side = 32,
                                 .usual_groups = 2,
                                 .most_groups = 4};
constexpr WorkerSizes thread_sizes{.usual_workers = 16,
                                   .most_workers = 32,
                                   .shortest_side = 16,
                                   .usual_groups = 8,
                                   .most_groups = 16};

/// A warp's results are 64 x 64 at most, which is 128 accumulators in each of its threads.
constexpr int64_t longest_warp_side = 64;
/// A thread's are 8 x 8 words at most, which is 64 accumulators.
constexpr int64_t longest_thread_side_bytes = 8 * word_bytes;
/// A thread's vector is the words of one widest access.
constexpr int64_t most_thread_lanes = gpu::widest_access / word_bytes;

/// Warps share a reduction only if each has no more atoms than this. A guess.
constexpr int64_t most_atoms_to_share = 4;
/// The groups that each of them then sums: at least, and at least by default. Both are guesses.
constexpr int64_t fewest_groups_per_sharer = 2;
constexpr int64_t usual_groups_per_sharer = 8;

/// By default a pipeline is double buffered, and one deeper if that fits in so many bytes.
/// A guess, as is the deepest that is tried.
constexpr int64_t usual_shared_bytes = 64 << 10;
constexpr int64_t double_buffered = 2;
constexpr int64_t deepest_pipeline = 5;

/// The rows of the result or its columns, and the operand that moves with them.
struct Side {
  const Read* read = nullptr;
  Axes axes;
};

struct Product {
  Axes batch;
  Side rows;
  Side columns;
};

Product product_of(const Anatomy& anatomy) {
  Product product{.rows = {&anatomy.reads.front()}, .columns = {&anatomy.reads.back()}};
  for (const Axis& axis : anatomy.spatial) {
    const bool moves_rows = product.rows.read->uses(axis);
    if (moves_rows == product.columns.read->uses(axis)) {
      product.batch.push_back(axis);
    } else if (moves_rows) {
      product.rows.axes.push_back(axis);
    } else {
      product.columns.axes.push_back(axis);
    }
  }
  // Columns are the side that lies innermost in the result.
  if (!product.rows.axes.empty() && anatomy.store_stride(product.rows.axes.back()) == 1) {
    std::swap(product.rows, product.columns);
  }
  return product;
}

/// The three loops of a matrix product.
struct MatrixLoops {
  LoopHandle rows;
  LoopHandle columns;
  LoopHandle terms;
};

MatrixLoops fuse_axes(Sketch& sketch, const Anatomy& anatomy, const Product& product) {
  const Loops rows = loops_of(product.rows.axes);
  const Loops columns = loops_of(product.columns.axes);
  const Loops reducing = loops_of(anatomy.reducing);
  sketch.move_innermost(joined({loops_of(product.batch), rows, columns, reducing}));
  const LoopHandle terms = sketch.fuse_all(reducing);
  if (!rows.empty() && !columns.empty()) {
    return {sketch.fuse_all(rows), sketch.fuse_all(columns), terms};
  }
  // A side of extent 1 has no axis in the workload, so its loop is split off the other side.
  const LoopHandle other = sketch.fuse_all(joined({rows, columns}));
  const LoopHandle one = sketch.split_inner(other, 1, "one");
  return rows.empty() ? MatrixLoops{one, other, terms} : MatrixLoops{other, one, terms};
}

struct Worker {
  const Intrinsic* intrinsic = nullptr;  ///< Of a warp.
  WorkerSizes sizes = thread_sizes;
  int64_t threads = 1;
  int64_t group = 1;  ///< The terms that it sums at once.
  int64_t atom_rows = 1;
  int64_t atom_columns = 1;
  int64_t longest_side = 1;  ///< Of its results, in elements.
};

/// The operands must fit tensor cores as they are, and in the order of the sides.
const Intrinsic* warp_intrinsic(const Sketch& sketch, const Nest& nest, const Product& product) {
  const DType left = sketch.buffer_of(product.rows.read->tensor).type.dtype;
  const DType right = sketch.buffer_of(product.columns.read->tensor).type.dtype;
  for (const Intrinsic& intrinsic : intrinsics()) {
    if (intrinsic.call == Intrinsic::Call::Warp && sketch.target_has(intrinsic) &&
        intrinsic.left == left && intrinsic.right == right &&
        primitives::matches(sketch.schedule(), nest, intrinsic)) {
      return &intrinsic;
    }
  }
  return nullptr;
}

Worker choose_worker(Sketch& sketch, const StageHandle& stage, const Product& product) {
  const Nest& nest = sketch.nest_of(stage);
  const Intrinsic* intrinsic = warp_intrinsic(sketch, nest, product);
  if (intrinsic != nullptr && sketch.choose_flag(stage, "tensor_cores", true)) {
    return {.intrinsic = intrinsic,
            .sizes = warp_sizes,
            .threads = gpu::warp_size,
            .group = intrinsic->group,
            .atom_rows = intrinsic->rows,
            .atom_columns = intrinsic->lanes / intrinsic->rows,
            .longest_side = longest_warp_side};
  }
  const int64_t columns = iterations(product.columns.axes);
  const int accumulator_bytes = std::max(size_of(nest.reduction->initial->type), word_bytes);
  return {.atom_columns = std::min(power_of_two_above(columns), most_thread_lanes),
          .longest_side = longest_thread_side_bytes / accumulator_bytes};
}

/// How a side is divided.
struct Division {
  int64_t extent = 1;
  int64_t atom = 1;     ///< In elements.
  int64_t atoms = 1;    ///< Of a worker.
  int64_t workers = 1;  ///< Of a block.

  int64_t per_block() const { return atom * atoms * workers; }
  int64_t blocks() const { return ceil_div(extent, per_block()); }
  /// The atoms that one worker can use.
  int64_t most_atoms(const Worker& worker) const {
    return std::min(worker.longest_side / atom, power_of_two_above(ceil_div(extent, atom)));
  }
  /// The workers with which one block covers the side.
  int64_t covering_workers() const { return power_of_two_above(ceil_div(extent, atom * atoms)); }
};

struct Block {
  Division rows;
  Division columns;
};

int64_t count_blocks(const Product& product, const Block& block) {
  return iterations(product.batch) * block.rows.blocks() * block.columns.blocks();
}

Division largest_division(const Side& side, const Worker& worker, int64_t atom) {
  Division division{.extent = iterations(side.axes), .atom = atom};
  division.atoms = division.most_atoms(worker);
  division.workers = std::min(worker.sizes.usual_workers, division.covering_workers());
  return division;
}

/// Starts from the largest block, which reuses the most, and shrinks it until every multiprocessor
/// has one.
Block preferred_block(const Resources& resources, const Product& product, const Worker& worker) {
  Block block{largest_division(product.rows, worker, worker.atom_rows),
              largest_division(product.columns, worker, worker.atom_columns)};
  while (count_blocks(product, block) < resources.multiprocessors) {
    Division& longer =
        block.rows.per_block() >= block.columns.per_block() ? block.rows : block.columns;
    if (longer.per_block() <= worker.sizes.shortest_side) {
      break;
    }
    if (longer.atoms > 1) {
      longer.atoms /= 2;
    } else {
      longer.workers /= 2;
    }
  }
  return block;
}

struct SideLoops {
  Division division;
  LoopHandle blocks;
  Loops workers;
  Loops atoms;
  Loops lanes;

  Loops within_block() const { return joined({workers, atoms, lanes}); }
};

/// `threads` are those that the block has so far, and `name` starts the names of all that is new.
SideLoops split_side(Sketch& sketch, const LoopHandle& loop, const std::string& name,
                     const Worker& worker, const Division& preferred, int64_t threads) {
  Division division = preferred;
  const Number atoms = sketch.choose(loop.stage, name + "_tiles",
                                     doubling(1, division.most_atoms(worker)), preferred.atoms);
  division.atoms = atoms.value;
  const int64_t most =
      std::min({division.covering_workers(), largest_block / threads, worker.sizes.most_workers});
  const Number workers =
      sketch.choose(loop.stage, name + "_workers", doubling(1, most), preferred.workers);
  division.workers = workers.value;

  SideLoops loops{division, loop};
  loops.lanes = sketch.split_off(loop, division.atom, name);
  loops.atoms = sketch.split_off(loop, atoms, name + "_tile");
  loops.workers = sketch.split_off(loop, workers, name + "_worker");
  return loops;
}

struct TermLoops {
  LoopHandle fillings;  ///< Of the shared caches.
  Loops sharers;        ///< Over the warps that share each result.
  Loops groups;
  Loops group;

  Loops within_filling() const { return joined({sharers, groups, group}); }
};

/// Where there are too few blocks to fill the GPU, several warps share each result.
Number choose_sharers(Sketch& sketch, const StageHandle& stage, const Product& product,
                      const Worker& worker, const Block& block, int64_t groups) {
  if (worker.intrinsic == nullptr || block.rows.atoms * block.columns.atoms > most_atoms_to_share) {
    return 1;
  }
  const int64_t threads = worker.threads * block.rows.workers * block.columns.workers;
  const int64_t most = std::min(largest_block / threads, groups / fewest_groups_per_sharer);
  const int64_t to_fill = sketch.resources().multiprocessors / count_blocks(product, block);
  return sketch.choose(stage, "sharers", doubling(1, most),
                       std::min(to_fill, groups / usual_groups_per_sharer));
}

TermLoops split_terms(Sketch& sketch, const LoopHandle& loop, const Product& product,
                      const Worker& worker, const Block& block) {
  const int64_t all_groups = ceil_div(sketch.extent_of(loop), worker.group);
  const Number sharers = choose_sharers(sketch, loop.stage, product, worker, block, all_groups);
  const int64_t most =
      std::min(power_of_two_above(ceil_div(all_groups, sharers.value)), worker.sizes.most_groups);
  const Number groups =
      sketch.choose(loop.stage, "steps", doubling(1, most), worker.sizes.usual_groups);

  TermLoops loops{loop};
  loops.group = sketch.split_off(loop, worker.group, "group");
  loops.groups = sketch.split_off(loop, groups, "step");
  loops.sharers = sketch.split_off(loop, sharers, "sharer");
  return loops;
}

void assemble_launch(Sketch& sketch, const Worker& worker, const SideLoops& rows,
                     const SideLoops& columns, const TermLoops& terms) {
  const Loops threads = joined({rows.workers, columns.workers, terms.sharers});
  const Loops unrolled = joined({terms.groups, rows.atoms, columns.atoms});
  const Loops lanes = joined({rows.lanes, columns.lanes});
  const Loops in_block = joined({threads, {terms.fillings}, unrolled, lanes, terms.group});
  sketch.move_innermost(joined({{rows.blocks, columns.blocks}, in_block}));
  sketch.bind_to_blocks(without(sketch.loops_of(stage_of(in_block)), in_block));
  sketch.bind_to_threads(threads);
  sketch.unroll(unrolled);
  sketch.vectorize(reversed(lanes));
  if (worker.intrinsic != nullptr) {
    sketch.tensorize(terms.group.front(), *worker.intrinsic);
  }
}

/// Rows start in different banks if they are an odd number of widest accesses long.
void pad_against_conflicts(Sketch& sketch, const StageHandle& reader, const Read& read,
                           const StageHandle& cache) {
  const int64_t access = gpu::widest_access / read.element_bytes;
  const int64_t row = sketch.nest_of(cache).store.shape().back();
  const bool is_even = row % (2 * access) == 0;
  if (is_even && sketch.choose_flag(reader, question_about(read.tensor, "padded"), true)) {
    sketch.pad_rows(cache, access);
  }
}

/// May copy an operand into shared memory. Returns whether it does.
bool share_operand(Sketch& sketch, const Worker& worker, const Read& read, const SideLoops& side,
                   const TermLoops& terms) {
  const StageHandle& stage = terms.fillings.stage;
  if (!sketch.choose_flag(stage, question_about(read.tensor, "shared"), true)) {
    return false;
  }
  // Tensor cores read along the terms. Threads read vectors along their side.
  Loops rows = side.within_block();
  Loops columns = terms.within_filling();
  if (worker.intrinsic == nullptr) {
    std::swap(rows, columns);
  }
  std::optional<StageHandle> cache;
  sketch.attempt([&] { cache = sketch.cache_shared(read.tensor, terms.fillings, rows, columns); });
  if (!cache) {
    return false;
  }
  fill_cooperatively(sketch, *cache, sketch.nest_of(stage).threads());
  pad_against_conflicts(sketch, stage, read, *cache);
  return true;
}

void fill_ahead(Sketch& sketch, const LoopHandle& fillings) {
  // This includes the area in which warps exchange their sums, although that is needed only once.
  const int64_t bytes = sketch.schedule().shared_bytes(sketch.nest_of(fillings.stage));
  const int64_t most = std::min(
      {sketch.resources().shared_bytes / bytes, sketch.extent_of(fillings), deepest_pipeline});
  const int64_t preferred =
      std::clamp(usual_shared_bytes / bytes, double_buffered, double_buffered + 1);
  const Number depth = sketch.choose(fillings.stage, "stages", from_to(1, most), preferred);
  if (depth.value > 1) {
    sketch.pipeline(fillings, depth);
  }
}

/// It is the default where both operands are reused, and an option where one is.
bool choose_tiling(Sketch& sketch, const StageHandle& stage, const Product& product) {
  const bool has_rows = !product.rows.axes.empty();
  const bool has_columns = !product.columns.axes.empty();
  return (has_rows || has_columns) && sketch.choose_flag(stage, "tiled", has_rows && has_columns);
}

}  // namespace

bool tile_product(Sketch& sketch, const Anatomy& anatomy) {
  if (!anatomy.is_product || anatomy.reducing.empty()) {
    return false;
  }
  const Product product = product_of(anatomy);
  if (!choose_tiling(sketch, anatomy.stage, product)) {
    return false;
  }
  const MatrixLoops matrix = fuse_axes(sketch, anatomy, product);
  const Worker worker = choose_worker(sketch, anatomy.stage, product);
  const Block preferred = preferred_block(sketch.resources(), product, worker);
  const SideLoops rows =
      split_side(sketch, matrix.rows, "row", worker, preferred.rows, worker.threads);
  const SideLoops columns = split_side(sketch, matrix.columns, "column", worker, preferred.columns,
                                       worker.threads * rows.division.workers);
  const TermLoops terms =
      split_terms(sketch, matrix.terms, product, worker, {rows.division, columns.division});
  assemble_launch(sketch, worker, rows, columns, terms);

  const bool shares_rows = share_operand(sketch, worker, *product.rows.read, rows, terms);
  const bool shares_columns = share_operand(sketch, worker, *product.columns.read, columns, terms);
  if (shares_rows || shares_columns) {
    fill_ahead(sketch, terms.fillings);
  }
  return true;
}

}  // namespace whet::rules
