#include <algorithm>

#include "rules/gpu/rules.h"
#include "whet/support/arithmetic.h"
#include "whet/target/gpu.h"
#include "whet/workload/rewrite.h"

namespace whet::rules {
namespace {

/// In each pass, every thread copies one piece. More passes than this stay a loop. A guess.
constexpr int64_t most_unrolled_passes = 16;

/// The longest vector along an axis of the cache that is an aligned row of its source.
int64_t run_along(const Sketch& sketch, const Axis& axis) {
  Schedule scratch = sketch.schedule();  // For variables that no loop has.
  const Expr read = sketch.nest_of(axis.loop.stage).loads().back();
  int64_t length = std::min<int64_t>(power_of_two_dividing(axis.extent()),
                                     gpu::widest_access / size_of(read->type));
  if (scratch.is_constant(read)) {
    return length;  // It is packed in whatever order it is read.
  }
  for (; length > 1; length /= 2) {
    const Var lane = scratch.new_var(length);
    const Index start = Index(scratch.new_var(axis.extent() / length)) * length;
    const Index offset = read->access.offset().substitute(axis.var.id, start + lane);
    if (offset.stride(lane.id) == 1 && offset % length == lane) {
      break;
    }
  }
  return length;
}

/// What a thread copies at once.
struct Piece {
  int64_t height = 1;
  int64_t width = 1;

  bool is_transposed() const { return height > 1; }
};

Piece piece_of(const Sketch& sketch, const Axis& rows, const Axis& columns) {
  if (const int64_t width = run_along(sketch, columns); width > 1) {
    return {.width = width};
  }
  const int64_t height = run_along(sketch, rows);
  if (height == 1) {
    return {};
  }
  // The source lies the other way. A thread transposes a few of its rows, and stores whole words.
  const int element_bytes = size_of(sketch.nest_of(rows.loop.stage).result->type);
  const int64_t per_word = std::max(word_bytes / element_bytes, 1);
  return {height, std::min(power_of_two_dividing(columns.extent()), per_word)};
}

}  // namespace

void fill_cooperatively(Sketch& sketch, const StageHandle& cache, int64_t threads) {
  const Axes axes = axes_of(sketch, cache);
  const Axis& rows = axes[0];
  const Axis& columns = axes[1];
  const Piece piece = piece_of(sketch, rows, columns);
  const Loops down = sketch.split_off(rows.loop, piece.height, "down");
  const Loops across = sketch.split_off(columns.loop, piece.width, "across");
  const Loops lanes = joined({down, across});

  // Neighbouring threads take pieces that are neighbours in the source.
  const Loops pieces = piece.is_transposed() ? reversed(loops_of(axes)) : loops_of(axes);
  sketch.move_innermost(joined({pieces, lanes}));
  const LoopHandle passes = sketch.fuse_all(pieces);
  const int64_t count = sketch.extent_of(passes);
  const Loops thread = sketch.split_off(passes, std::min(threads, count), "thread");

  sketch.move_innermost(joined({thread, {passes}, lanes}));
  sketch.bind_to_threads(thread);
  if (ceil_div(count, threads) <= most_unrolled_passes) {
    sketch.unroll({passes});
  }
  sketch.vectorize(reversed(lanes));
}

}  // namespace whet::rules
