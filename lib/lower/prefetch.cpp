// A panel of weights is read from memory by its first tile, and from cache by all the others; a
// tile of results is written all at once. So memory would be idle most of the time, and then waited
// for. Here the loops inside an iteration share the fetching of what the next iteration will need.
#include "prefetch.h"

#include <algorithm>

#include "loops.h"
#include "whet/support/arithmetic.h"

namespace whet::lowering {
namespace {

constexpr int64_t cache_line_bytes = 64;
/// Of one tensor, at the top of one loop's body. Each is an instruction there.
constexpr int64_t most_lines = 8;

}  // namespace

Prefetcher::Prefetcher(const Context& context, const Nest& nest) : context_(context), nest_(nest) {
  for (const Loop& loop : nest.loops) {
    if (loop.prefetches) {
      fetch_weights(loop);
    }
    if (loop.streams) {
      fetch_inputs_and_output(loop);
    }
  }
}

void Prefetcher::begin_iteration(const Loop& loop) const {
  for (const Line& line : lines_) {
    if (line.loop == loop.var.id) {
      context_.memory.prefetch(line.tensor, line.bytes);
    }
  }
}

void Prefetcher::fetch_weights(const Loop& loop) {
  // The term's loads come first. Those after the weights, such as biases, are too small to matter.
  for (const Expr& read : nest_.loads()) {
    if (context_.schedule.is_constant(read) && read->access.offset().stride(loop.var.id) > 0) {
      fetch_ahead(loop, read->access);
      return;
    }
  }
}

void Prefetcher::fetch_inputs_and_output(const Loop& loop) {
  for (const Expr& read : nest_.loads()) {
    if (context_.schedule[read->access.tensor].kind == Buffer::Kind::Input) {
      fetch_ahead(loop, read->access);
    }
  }
  if (context_.schedule[nest_.store.tensor].kind == Buffer::Kind::Output) {
    fetch_ahead(loop, nest_.store);
  }
}

/// Fetches nothing unless the loop walks forward through the tensor, and leaves no gaps.
void Prefetcher::fetch_ahead(const Loop& loop, const Access& access) {
  const std::span inside = std::span(nest_.loops).subspan(nest_.position_of(loop.name) + 1);
  const int64_t element_bytes = size_of(context_.schedule[access.tensor].type.dtype);
  const Index byte = access.offset() * element_bytes;
  const int64_t stride = byte.stride(loop.var.id).value_or(0);
  int64_t bytes_touched = element_bytes;
  std::vector<Loop> sharers;
  for (const Loop& inner : inside) {
    if (byte.uses(inner.var.id)) {
      bytes_touched *= inner.var.extent;
    }
    // An iteration of the last loop is a single operation, too little to fetch a line for.
    if (inner.kind == Loop::Kind::Serial && inner.var.extent > 1 && &inner != &nest_.loops.back()) {
      sharers.push_back(inner);
    }
  }
  if (sharers.empty() || stride <= 0 || stride > bytes_touched || access.is_gather()) {
    return;
  }

  // The next iteration needs the `stride` bytes that follow the end of this one's.
  const Index start = byte.substitute(
      [&](Var var) { return std::ranges::count(inside, var, &Loop::var) > 0 ? Index() : var; });
  const Index end = start + (byte - start).bounds().max + element_bytes;
  const int64_t share_bytes = ceil_div(stride, iterations(sharers));
  const Index share = end + (iteration_of(sharers) * share_bytes);
  const int64_t lines = std::min(ceil_div(share_bytes, cache_line_bytes), most_lines);
  for (int64_t line = 0; line < lines; ++line) {
    lines_.push_back({sharers.back().var.id, access.tensor, share + (line * cache_line_bytes)});
  }
}

}  // namespace whet::lowering
