#include <algorithm>

#include "rules/gpu/rules.h"
#include "whet/support/arithmetic.h"
#include "whet/target/gpu.h"

namespace whet::rules {
namespace {

// All the numbers here are guesses.

/// The threads of a block, by default.
constexpr int64_t usual_block = 128;
/// The threads that a multiprocessor needs to hide the latency of memory.
constexpr int64_t threads_to_fill = 512;
/// The terms that each sharer of a reduction has at least, by default: if neighbouring terms are
/// neighbours in memory, and if not.
constexpr int64_t fewest_contiguous_terms = 2;
constexpr int64_t fewest_scattered_terms = 16;

/// The copies of the body that unrolling whole loops may make.
constexpr int64_t largest_unrolled_window = 32;
/// If it makes no more than these, the next loop is unrolled in part.
constexpr int64_t too_few_copies = 2;
/// The factor for that: by default, and at most.
constexpr int64_t usual_partial_copies = 4;
constexpr int64_t most_partial_copies = 16;

/// A reduction, as it is divided among threads and within each.
struct DividedReduction {
  int64_t sharers = 1;  ///< The threads for each result.
  Loops sharer;
  Loops serial;
  Loops unrolled;
};

struct DividedResults {
  Loops blocks;
  Loops threads;
  Loops lanes;
};

Number choose_sharers(Sketch& sketch, const Anatomy& anatomy) {
  const int64_t terms = iterations(anatomy.reducing);
  const int64_t results = iterations(anatomy.spatial);
  const auto runs_along_terms = [&](const Read& read) {
    return !read.is_constant && read.stride(anatomy.reducing.back()) == 1;
  };
  const bool is_contiguous =
      terms > 1 && !anatomy.is_product && std::ranges::any_of(anatomy.reads, runs_along_terms);

  const int64_t to_fill = threads_to_fill * sketch.resources().multiprocessors / results;
  // The threads of a warp should read neighbouring elements.
  const int64_t wanted = std::max<int64_t>(to_fill, is_contiguous ? gpu::warp_size : 1);
  const int64_t worthwhile =
      terms / (is_contiguous ? fewest_contiguous_terms : fewest_scattered_terms);
  return sketch.choose(anatomy.stage, "sharers", doubling(1, std::min(terms, largest_block)),
                       std::min(wanted, worthwhile));
}

DividedReduction share_reduction(Sketch& sketch, const Anatomy& anatomy) {
  const Number sharers = choose_sharers(sketch, anatomy);
  if (sharers.value == 1) {
    return {.serial = loops_of(anatomy.reducing)};
  }
  const LoopHandle terms = sketch.fuse_all(loops_of(anatomy.reducing));
  const LoopHandle sharer = sketch.split_inner(terms, sharers, "sharer");
  return {.sharers = sharers.value, .sharer = {sharer}, .serial = {terms}};
}

DividedReduction unroll_reduction(Sketch& sketch, DividedReduction reduction) {
  Loops& serial = reduction.serial;
  int64_t copies = 1;
  while (!serial.empty() && copies * sketch.extent_of(serial.back()) <= largest_unrolled_window) {
    copies *= sketch.extent_of(serial.back());
    reduction.unrolled.insert(reduction.unrolled.begin(), serial.back());
    serial.pop_back();
  }
  if (!serial.empty() && copies <= too_few_copies) {
    const Number factor = sketch.choose(stage_of(serial), "unroll",
                                        doubling(1, most_partial_copies), usual_partial_copies);
    const Loops copy = sketch.split_off(serial.back(), factor, "step");
    reduction.unrolled = joined({copy, reduction.unrolled});
  }
  return reduction;
}

/// By default, vectors are as long as still leaves a block for each multiprocessor.
Number choose_lanes(Sketch& sketch, const Anatomy& anatomy, int64_t sharers) {
  const Axis& axis = anatomy.spatial.back();
  const bool is_contiguous =
      anatomy.store_stride(axis) == 1 &&
      std::ranges::none_of(anatomy.reads, [&](const Read& read) { return read.is_strided(axis); });
  const int64_t longest = std::min<int64_t>(power_of_two_dividing(axis.extent()),
                                            gpu::widest_access / anatomy.widest_bytes);
  const int64_t spare =
      iterations(anatomy.spatial) * sharers / (usual_block * sketch.resources().multiprocessors);
  return sketch.choose(anatomy.stage, "lanes", doubling(1, is_contiguous ? longest : 1), spare);
}

DividedResults divide_results(Sketch& sketch, const Anatomy& anatomy, int64_t sharers) {
  if (anatomy.spatial.empty()) {
    return {};
  }
  const Number lanes = choose_lanes(sketch, anatomy, sharers);
  const Loops lane = sketch.split_off(anatomy.spatial.back().loop, lanes, "lane");
  const LoopHandle blocks = sketch.fuse_all(loops_of(anatomy.spatial));

  const int64_t needed = power_of_two_above(iterations(anatomy.spatial) / lanes.value);
  const int64_t fewest = std::min(needed, ceil_div(gpu::warp_size, sharers));
  const int64_t most = std::min(needed, largest_block / sharers);
  const Number threads =
      sketch.choose(anatomy.stage, "threads", doubling(fewest, most), usual_block / sharers);
  const Loops thread = sketch.split_off(blocks, threads, "thread");
  return {.blocks = {blocks}, .threads = thread, .lanes = lane};
}

}  // namespace

void spread_over_threads(Sketch& sketch, const Anatomy& anatomy) {
  sketch.move_innermost(joined({loops_of(anatomy.spatial), loops_of(anatomy.reducing)}));
  const DividedReduction reduction = unroll_reduction(sketch, share_reduction(sketch, anatomy));
  const DividedResults results = divide_results(sketch, anatomy, reduction.sharers);

  const Loops threads = joined({results.threads, reduction.sharer});
  const Loops bound = joined({results.blocks, threads});
  const Loops inner = joined({reduction.serial, reduction.unrolled, results.lanes});
  const Loops idle = without(sketch.loops_of(anatomy.stage), joined({bound, inner}));
  sketch.move_innermost(joined({bound, idle, inner}));
  sketch.bind_to_blocks(results.blocks);
  sketch.bind_to_threads(threads);
  sketch.unroll(reduction.unrolled);
  sketch.vectorize(results.lanes);
}

}  // namespace whet::rules
