// Caches. Their shape comes from how the reader's loops walk the tensor, not from the tensor: gaps
// that strides leave are closed, and padding and the overshoot of tiles are included.
#include "caching.h"

#include <algorithm>
#include <numeric>

#include "table.h"
#include "whet/schedule/handles.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet::primitives {
namespace {

/// A cache's dimensions, and how its reader indexes them.
struct Dimensions {
  std::vector<Subscript> subscripts;

  /// Adds a dimension for the values of `index`, and returns `index` in terms of the new axis.
  Index add(const Index& index) {
    const Interval range = index.bounds();
    const Var axis{static_cast<VarId>(subscripts.size()), range.max - range.min + 1};
    subscripts.push_back({index - range.min, axis.extent});
    return Index(axis) + range.min;
  }
};

/// Folds each subscript that is always inside into the one before it, so that a padded row of
/// pixels is copied as one run however few its channels.
std::vector<Subscript> rows_of(const Access& access, const std::vector<Bound>& bounds) {
  std::vector<Subscript> rows;
  for (const Subscript& next : access.subscripts) {
    const bool inside = !access.fill || next.index.bounds().within(next.extent) ||
                        std::ranges::any_of(bounds, [&](const Bound& bound) {
                          return bound.index == next.index && bound.extent <= next.extent;
                        });
    if (inside && !next.size && !rows.empty()) {
      rows.back() = Subscript::of((rows.back().index * next.extent) + next.index,
                                  rows.back().length() * next.extent);
    } else {
      rows.push_back(next);
    }
  }
  return rows;
}

/// Terms of an index whose values touch or overlap, and so share a dimension.
struct Run {
  Index sum;
  int64_t spacing = 1;  ///< Between its values.

  bool reaches(int64_t stride) const {
    const Interval range = sum.bounds();
    return stride <= range.max - range.min + spacing;
  }
};

/// Returns the sum of the terms, over the new axes.
Index add_dimensions(Dimensions& dimensions, std::vector<Index::Term> terms) {
  std::ranges::sort(terms, {}, [](const Index::Term& term) { return std::abs(term.coefficient); });
  std::vector<Run> runs;
  for (const Index::Term& term : terms) {
    const int64_t stride = std::abs(term.coefficient);
    if (runs.empty() || !runs.back().reaches(stride)) {
      runs.push_back({0, stride});
    }
    Run& run = runs.back();
    run.sum = run.sum + Index(term);
    run.spacing = std::gcd(run.spacing, stride);
  }
  Index sum;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    sum = sum + (dimensions.add(run->sum / run->spacing) * run->spacing);
  }
  return sum;
}

/// The stage that tabulates `value`, which is `source` or a conversion of it.
Stage cache_stage(const Expr& value, const Expr& source, const Nest& reader,
                  const std::vector<Var>& innermost, Dimensions& dimensions) {
  Access access = source->access;
  access.subscripts = rows_of(access, reader.bounds);
  const std::vector<Subscript> rows = access.subscripts;
  for (Subscript& subscript : access.subscripts) {
    std::vector<Index::Term> terms = subscript.index.terms();
    std::erase_if(terms, [&](const Index::Term& term) {
      return !term.atom.dividend && std::ranges::count(innermost, term.atom.var) > 0;
    });
    subscript.index = add_dimensions(dimensions, terms) + subscript.index.constant();
  }
  for (const Var var : innermost) {
    const Index axis = dimensions.add(var);
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::optional<int64_t> stride = rows[i].index.stride(var.id);
      if (!stride) {
        throw UserError("a loop that is inside a division cannot become a dimension");
      }
      access.subscripts[i].index = access.subscripts[i].index + (axis * *stride);
    }
  }
  const Expr body = replace(value, source, load(source->type, access));
  return {Access{.subscripts = dimensions.subscripts}.shape(), {}, Reducer::Sum, body};
}

/// The largest value that an index has in a run, over the points of the reader that exist.
Index largest_in_run(Index index, const Nest& reader) {
  Index largest;
  for (const Bound& bound : reader.bounds) {
    if (!bound.size || bound.index.is_constant()) {
      continue;
    }
    const auto& [atom, coefficient] = bound.index.terms().front();
    const auto found = std::ranges::find(index.terms(), atom, &Index::Term::atom);
    const int64_t factor = found == index.terms().end() ? 0 : found->coefficient / coefficient;
    if (factor > 0) {
      index = index - (bound.index * factor);
      largest = largest + ((bound.size->index() - 1) * factor);
    }
  }
  return largest + index.bounds().max;
}

/// Keeps a cache to what its reader needs in a run. `source` is the reader's load.
void bound_by_sizes(Nest& cache, const Expr& source, const Nest& reader) {
  const std::vector<Subscript> needed = rows_of(source->access, reader.bounds);
  const std::vector<Expr> copies = loads_in(cache.result);
  if (copies.empty() || copies.back()->access.tensor != source->access.tensor) {
    return;  // It holds only padding.
  }
  for (size_t i = 0; i < needed.size(); ++i) {
    const Index& copied = copies.back()->access.subscripts[i].index;
    const int64_t first = copied.bounds().min;
    const Size count(largest_in_run(needed[i].index, reader) + 1 - first);
    if (!count.is_fixed()) {
      cache.bounds.push_back({copied - first, count.most(), count});
    }
  }
}

/// Makes `reader` take `value` from a new cache, and returns the cache.
Nest cache_value(Schedule& schedule, Nest& reader, const std::string& name, const Expr& value,
                 const std::vector<Var>& innermost) {
  const Expr source = loads_in(value).back();
  if (!is_regular(source->access)) {
    throw UserError("a gather or a concatenation cannot be cached");
  }
  Dimensions dimensions;
  Nest cache = schedule.new_nest(name, cache_stage(value, source, reader, innermost, dimensions));
  cache.is_cache = true;
  bound_by_sizes(cache, source, reader);
  const Expr cached = load(value->type, {cache.store.tensor, dimensions.subscripts});
  reader.transform([&](const Expr& expr) { return replace(expr, value, cached); });
  return cache;
}

Expr first_load(const Schedule& schedule, const Nest& reader, TensorId tensor) {
  // The reduction goes first: its epilogue may read the same tensor, and is not worth caching.
  for (const Expr& expr : reader.expressions()) {
    std::vector<Expr> reads = loads_in(expr);
    std::erase_if(reads, [&](const Expr& read) { return read->access.tensor != tensor; });
    if (!reads.empty()) {
      return reads.front();
    }
  }
  throw UserError("'{}' does not read '{}'", reader.name, schedule[tensor].name);
}

/// A load, with its conversion to an intrinsic's type if it has one.
Expr as_operand(const Nest& reader, const Expr& read) {
  if (reader.dot() == nullptr) {
    return read;
  }
  for (const Expr& operand : reader.dot()->operands) {
    Expr inside = operand;
    while (!inside->operands.empty() &&
           (is_conversion(inside->op) || inside->operands.back()->op == Op::Literal)) {
      inside = inside->operands[0];
    }
    if (inside.identity() == read.identity()) {
      return operand;
    }
  }
  return read;
}

void require_at_root(const Schedule& schedule, TensorId tensor) {
  for (const Nest& nest : schedule.nests) {
    if (nest.store.tensor == tensor && nest.host && !nest.slides()) {
      throw UserError("'{}' is already computed inside another stage", nest.name);
    }
  }
}

/// Adds a stage that copies what `stage` reads of `tensor`: padded, and in the type that its
/// intrinsic takes. Constants are converted when the model is compiled.
void cache_read(Schedule& schedule, Name stage, Name tensor) {
  Nest& reader = schedule.nest(stage);
  const TensorId source = schedule.tensor(tensor);
  if (schedule[source].kind == Buffer::Kind::Constant) {
    first_load(schedule, reader, source);
    if (reader.dot() != nullptr) {
      reader.dot()->stores_widened = true;
    }
    return;
  }
  const std::string name = cache_of({reader.name}, {schedule[source].name}).name;
  const Expr value = value_to_cache(schedule, reader, source, name);
  const bool is_of_ring = std::ranges::any_of(schedule.nests, [&](const Nest& nest) {
    return nest.store.tensor == source && nest.slides();
  });
  insert_cache(schedule, reader, cache_value(schedule, reader, name, value, {}));
  if (is_of_ring) {
    compute_at(schedule, name, stage, std::string(schedule.nest(stage).loops.front().name));
  }
}

/// Gives a cache an innermost dimension for each of the named loops of its reader.
void transform_layout(Schedule& schedule, Name cache, Names loops) {
  Nest& old = schedule.nest(cache);
  if (!old.is_cache || old.host || !old.has_plain_loops()) {
    throw UserError("'{}' is not a cache that is yet to be scheduled", cache);
  }
  const TensorId tensor = old.store.tensor;
  const std::vector<Nest*> readers = schedule.readers_of(tensor);
  std::vector<Expr> reads = readers.size() == 1 ? readers.front()->loads() : std::vector<Expr>();
  std::erase_if(reads, [&](const Expr& read) { return read->access.tensor != tensor; });
  if (reads.size() != 1 || reads.front()->access.shape() != old.store.shape() ||
      readers.front()->is_cache) {
    throw UserError("'{}' is no longer read as it was when it was made", cache);
  }
  Nest& reader = *readers.front();
  std::vector<Var> innermost;
  for (const std::string& name : loops) {
    if (std::ranges::count(loops, name) > 1) {
      throw UserError("'{}' is named twice", name);
    }
    innermost.push_back(reader.loop(name).var);
  }

  // The cache is undone, and made again with the new dimensions.
  const Expr& read = reads.front();
  const Expr value = old.result_at(read->access.indices());
  if (loads_in(value).empty() || schedule.is_constant(value)) {
    throw UserError("'{}' holds only padding", cache);
  }
  reader.transform([&](const Expr& expr) { return replace(expr, read, value); });
  schedule[tensor] = {.type = {.shape = {0}}};
  old = cache_value(schedule, reader, old.name, value, innermost);
}

}  // namespace

Expr value_to_cache(const Schedule& schedule, const Nest& reader, TensorId tensor,
                    const std::string& name) {
  const Expr read = first_load(schedule, reader, tensor);
  require_at_root(schedule, tensor);
  if (reader.is_cache || std::ranges::count(schedule.nests, name, &Nest::name) > 0) {
    throw UserError("'{}' is already cached", schedule[tensor].name);
  }
  if (!is_regular(read->access)) {
    throw UserError("a gather or a concatenation cannot be cached");
  }
  return as_operand(reader, read);
}

void insert_cache(Schedule& schedule, const Nest& reader, Nest cache) {
  schedule.nests.insert(schedule.nests.begin() + (&reader - schedule.nests.data()),
                        std::move(cache));
}

std::vector<Primitive> caching_primitives() {
  return {
      row("cache_read STAGE TENSOR", cache_read),
      row("transform_layout CACHE LOOP...", transform_layout),
  };
}

}  // namespace whet::primitives
