#include "whet/graph/size_table.h"

#include <algorithm>
#include <cmath>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// How far from a wanted value one that meets the conditions is looked for.
constexpr int64_t widest_search = 1024;

/// Formulas that stand in each other as names could double in length each time.
constexpr size_t longest_name = 200;

bool has_division(const Size& size) {
  return std::ranges::any_of(size.index().terms(), [](const Index::Term& term) {
    return term.atom.contains([](const Index::Atom& atom) { return atom.dividend != nullptr; });
  });
}

}  // namespace

int64_t along(const Interval& range, double share) {
  const auto low = static_cast<double>(std::max<int64_t>(range.min, 1));
  const auto high = std::max(static_cast<double>(range.max), low);
  const int64_t value = std::llround(low * std::pow(high / low, share));
  return share == 0 ? range.min : std::clamp(value, range.min, range.max);
}

Size SizeTable::add_given(const std::string& name, Interval range) {
  if (range.min == range.max) {
    return add_named(name, range.min);
  }
  ensure(inner_.empty(), "a given size is added after an inner one");
  variables_.push_back({variables_.size(), name, range});
  return add_named(name, Size(Index(variables_.back())));
}

SizeVariable SizeTable::add_inner(const std::string& kind, Interval range, const Sizes& limits) {
  variables_.push_back({variables_.size(), fmt::format("{}{}", kind, inner_.size()), range});
  inner_.push_back({limits});
  return variables_.back();
}

Size SizeTable::smaller_of(const Size& one, const Size& other) {
  if (is_bounded_by(one, other)) {
    return one;
  }
  if (is_bounded_by(other, one)) {
    return other;
  }
  const Sizes both{one, other};
  for (const SizeVariable& variable : variables_) {
    if (std::ranges::is_permutation(operands_of(variable.number), both)) {
      return Size(Index(variable));
    }
  }
  const Interval range{std::min(one.least(), other.least()), std::min(one.most(), other.most())};
  add_inner("least", range, both);
  inner_.back().is_smallest = true;
  if (const std::string formula = fmt::format("min({}, {})", to_string(one), to_string(other));
      formula.size() <= longest_name) {
    variables_.back().name = formula;
  }
  return Size(Index(variables_.back()));
}

Size SizeTable::larger_of(const Size& one, const Size& other) {
  if (is_bounded_by(one, other)) {
    return other;
  }
  if (is_bounded_by(other, one)) {
    return one;
  }
  const Size most = std::max(one.most(), other.most());
  return most - smaller_of(most - one, most - other);
}

Sizes SizeTable::operands_of(size_t variable) const {
  const size_t first = given().size();
  return variable >= first && inner_[variable - first].is_smallest ? inner_[variable - first].limits
                                                                   : Sizes();
}

std::set<size_t> SizeTable::sources_of(const Index& index) const {
  std::set<size_t> pending;
  const auto note = [&](const SizeVariable& variable) {
    pending.insert(variable.number);
    return Index(variable);
  };
  index.with_sizes(note);
  std::set<size_t> sources;
  while (!pending.empty()) {
    const size_t variable = pending.extract(*pending.rbegin()).value();
    const Sizes operands = operands_of(variable);
    for (const Size& operand : operands) {
      operand.index().with_sizes(note);
    }
    if (operands.empty()) {
      sources.insert(variable);
    }
  }
  return sources;
}

bool SizeTable::is_bounded_by(const Size& size, const Size& limit) const {
  if (const bool by_ranges = is_at_most(size, limit) == true; by_ranges || size.is_fixed()) {
    return by_ranges;
  }
  // Each size's limits are of earlier ones, so one pass downward finds all that it is bounded by.
  Sizes bounds{size};
  for (size_t place = inner_.size(); place-- > 0;) {
    const Size variable{Index(inner()[place])};
    const auto is_beside_it = [&](const Size& bound) { return (bound - variable).is_fixed(); };
    if (const auto found = std::ranges::find_if(bounds, is_beside_it); found != bounds.end()) {
      const Size excess = *found - variable;
      for (const Size& own : inner_[place].limits) {
        bounds.push_back(own + excess);
      }
    }
  }
  return std::ranges::any_of(bounds,
                             [&](const Size& bound) { return is_at_most(bound, limit) == true; });
}

bool SizeTable::depends_on_data(const Size& size) const {
  const std::set<size_t> sources = sources_of(size.index());
  return !sources.empty() && *sources.rbegin() >= given().size();
}

Shape SizeTable::settled(Shape values) const {
  for (size_t number = given().size(); number < variables_.size(); ++number) {
    const auto& [limits, is_smallest] = inner_[number - given().size()];
    const Interval range = variables_[number].range;
    if (values.size() == number) {
      values.push_back(along(range, 0.5));
    }
    int64_t value = is_smallest ? range.max : values[number];
    for (const Size& limit : limits) {
      value = std::min(value, limit.at(values));
    }
    values[number] = std::max(value, range.min);
  }
  return values;
}

Size SizeTable::add_named(const std::string& name, const Size& value) {
  named_.push_back({name, value});
  return value;
}

std::optional<Size> SizeTable::find(std::string_view name) const {
  const auto found = std::ranges::find(named_, name, &NamedSize::name);
  return found == named_.end() ? std::nullopt : std::optional(found->value);
}

void SizeTable::require_equal(const Size& one, const Size& other,
                              const std::function<std::string()>& complaint) {
  if (one == other) {
    return;
  }
  const Size difference = one - other;
  const auto is_shared = [&](const SizeVariable& size) {
    return one.uses(size) == other.uses(size);
  };
  const bool may_divide_evenly = has_division(difference) && difference.least() <= 0 &&
                                 difference.most() >= 0 && std::ranges::all_of(given(), is_shared);
  const auto is_in_it = [&](const SizeVariable& size) { return difference.uses(size); };
  if (depends_on_data(difference)) {
    throw UserError(
        "{}\n  sizes that depend on data count as equal only if they come from one operator",
        complaint());
  }
  if (!may_divide_evenly || std::ranges::any_of(inner(), is_in_it)) {
    throw UserError("{}{}", complaint(), advice());
  }
  const auto is_the_same = [&](const Condition& known) {
    return known.one - known.other == difference || known.other - known.one == difference;
  };
  if (std::ranges::none_of(conditions_, is_the_same)) {
    conditions_.push_back({one, other});
  }
}

const SizeTable::Condition* SizeTable::first_unmet(std::span<const int64_t> values) const {
  const auto found = std::ranges::find_if(conditions_, [&](const Condition& condition) {
    return condition.one.at(values) != condition.other.at(values);
  });
  return found == conditions_.end() ? nullptr : &*found;
}

// Each size in turn settles the conditions that no later one is in.
std::optional<Shape> SizeTable::allowed_near(Shape values) const {
  for (const SizeVariable& size : given()) {
    const auto is_settled = [&](const Condition& condition) {
      const Size difference = condition.one - condition.other;
      return difference.at(values) == 0 ||
             std::ranges::any_of(given().subspan(size.number + 1),
                                 [&](const SizeVariable& later) { return difference.uses(later); });
    };
    int64_t& value = values[size.number];
    // The steps go +1, -2, +3 and so on, to either side in turn.
    for (int64_t step = 1;
         !size.range.contains(value) || !std::ranges::all_of(conditions_, is_settled); ++step) {
      if (step > 2 * widest_search) {
        return std::nullopt;
      }
      value += step % 2 == 1 ? step : -step;
    }
  }
  return settled(values);
}

Shape SizeTable::least_allowed() const {
  Shape least;
  for (const SizeVariable& size : given()) {
    least.push_back(size.range.min);
  }
  const std::optional<Shape> allowed = allowed_near(least);
  if (!allowed) {
    const Condition& unmet = *first_unmet(least);
    throw UserError("the model needs {} to equal {}, and no sizes near the least make it so{}",
                    to_string(unmet.one), to_string(unmet.other), advice());
  }
  return *allowed;
}

void SizeTable::require_allowed(std::span<const int64_t> values) const {
  for (const SizeVariable& size : given()) {
    if (!size.range.contains(values[size.number])) {
      throw UserError(
          "'{0}' is {1}, which is outside {2}\n  widen the range with --dim {0}=MIN..MAX",
          size.name, values[size.number], to_string(size.range));
    }
  }
  if (const Condition* unmet = first_unmet(values)) {
    throw UserError("the model needs {} to equal {}, which it does not with {}",
                    to_string(unmet->one), to_string(unmet->other), text_of(values));
  }
}

std::string SizeTable::text_of(std::span<const int64_t> values) const {
  std::vector<std::string> bindings;
  bindings.reserve(given().size());
  for (const SizeVariable& size : given()) {
    bindings.push_back(fmt::format("{}={}", size.name, values[size.number]));
  }
  return join(bindings, " ");
}

std::string SizeTable::advice() const {
  if (named_.empty()) {
    return "";
  }
  std::vector<std::string> bindings;
  for (const auto& [name, value] : named_) {
    bindings.push_back(std::ranges::count(given(), name, &SizeVariable::name) == 0
                           ? fmt::format("{}={}", name, to_string(value))
                           : fmt::format("{}={}..{}", name, value.least(), value.most()));
  }
  return fmt::format(
      "\n  the model was read with {}; if these depend on each other, say how with --dim, as in "
      "--dim total=past+seq",
      join(bindings, ", "));
}

}  // namespace whet
