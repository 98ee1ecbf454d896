#include "rules/anatomy.h"

#include <algorithm>

#include "whet/workload/rewrite.h"

namespace whet::rules {
namespace {

int64_t borders_of(const Access& access) {
  int64_t copies = 1;
  for (const Subscript& subscript : access.subscripts) {
    const auto [first, last] = subscript.index.bounds();
    const int64_t outside =
        std::max<int64_t>(-first, 0) + std::max<int64_t>(last + 1 - subscript.extent, 0);
    copies *= access.fill ? 1 + std::min<int64_t>(outside, 8) : 1;
  }
  return copies;
}

/// Such a table needs no wide index: bytes are shuffled out of it.
Expr without_byte_tables(const Expr& expr) {
  return rewrite(expr, [](const Expr& node) {
    const std::optional<Expr> key = key_of_byte_table(node);
    return key ? cast(node->type, *key) : node;
  });
}

}  // namespace

bool Read::is_strided(const Loop& loop) const {
  return !is_constant && uses(loop) && offset.stride(loop.var.id) != 1;
}

int64_t Read::bytes_touched(const std::vector<Loop>& loops) const {
  std::vector<Loop> used = loops;
  std::erase_if(used, [&](const Loop& loop) { return !uses(loop); });
  const Interval range = offset.bounds();
  return std::min(iterations(used), range.max - range.min + 1) * element_bytes;
}

double Anatomy::points() const {
  return static_cast<double>(iterations(pinned) * iterations(spatial)) *
         static_cast<double>(iterations(reducing));
}

Names names_of(const std::vector<Loop>& loops) {
  Names names(loops.size());
  std::ranges::transform(loops, names.begin(), &Loop::name);
  return names;
}

Names joined(std::initializer_list<Names> lists) {
  Names all;
  for (const Names& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

Anatomy anatomy_of(const Schedule& schedule, const std::string& stage) {
  const Nest& nest = schedule.nest(stage);
  Anatomy anatomy{.stage = stage, .store = nest.store.offset(), .widest_bytes = 1};
  for (size_t i = 0; i < nest.loops.size(); ++i) {
    if (schedule.is_host(nest.loops[i])) {
      anatomy.pinned.assign(nest.loops.begin(), nest.loops.begin() + i + 1);
    }
  }
  for (const Loop& loop : std::span(nest.loops).subspan(anatomy.pinned.size())) {
    if (loop.kind == Loop::Kind::Unrolled) {
      anatomy.unrolled.push_back(loop);
    } else if (loop.var.extent > 1) {
      (loop.is_spatial() ? anatomy.spatial : anatomy.reducing).push_back(loop);
    }
  }

  for (const Expr& expr : nest.expressions()) {
    for (const Expr& node : post_order(without_byte_tables(expr))) {
      anatomy.widest_bytes = std::clamp(size_of(node->type), anatomy.widest_bytes, 4);
    }
  }
  const Expr innermost = nest.expressions().front();
  anatomy.operations = static_cast<int>(post_order(innermost).size());
  for (const Expr& read : loads_in(innermost)) {
    const Access& access = read->access;
    if (!access.offset().is_constant()) {
      const bool is_constant = schedule.is_constant(read);
      anatomy.reads.push_back({.tensor = schedule[access.tensor].name,
                               .offset = access.offset(),
                               .element_bytes = size_of(read->type),
                               .is_constant = is_constant,
                               .is_padded = access.fill.has_value(),
                               .is_cacheable = !is_constant && is_regular(access),
                               .borders = borders_of(access)});
    }
  }
  anatomy.is_product = nest.reduction && innermost->op == Op::Mul && anatomy.reads.size() == 2 &&
                       anatomy.reads[0].tensor != anatomy.reads[1].tensor;
  return anatomy;
}

}  // namespace whet::rules
