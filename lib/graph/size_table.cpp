#include "whet/graph/size_table.h"

#include <algorithm>
#include <cmath>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// How far from a wanted value one that meets the conditions is looked for.
constexpr int64_t widest_search = 1024;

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
  given_.push_back({given_.size(), name, range});
  return add_named(name, Size(Index(given_.back())));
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
                                 difference.most() >= 0 && std::ranges::all_of(given_, is_shared);
  if (!may_divide_evenly) {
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
  for (const SizeVariable& size : given_) {
    const auto is_settled = [&](const Condition& condition) {
      const Size difference = condition.one - condition.other;
      return difference.at(values) == 0 ||
             std::ranges::any_of(std::span(given_).subspan(size.number + 1),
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
  return values;
}

Shape SizeTable::least_allowed() const {
  Shape least;
  for (const SizeVariable& size : given_) {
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
  for (const SizeVariable& size : given_) {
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
  bindings.reserve(given_.size());
  for (const SizeVariable& size : given_) {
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
    const auto variable = std::ranges::find(given_, name, &SizeVariable::name);
    bindings.push_back(variable == given_.end()
                           ? fmt::format("{}={}", name, to_string(value))
                           : fmt::format("{}={}..{}", name, value.least(), value.most()));
  }
  return fmt::format(
      "\n  the model was read with {}; if these depend on each other, say how with --dim, as in "
      "--dim total=past+seq",
      join(bindings, ", "));
}

}  // namespace whet
