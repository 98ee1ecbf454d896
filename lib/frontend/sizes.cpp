#include "sizes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "model_limits.h"
#include "state.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet {
namespace {

void check_known(std::string_view kind, const std::string& name, std::vector<std::string> known) {
  if (std::ranges::count(known, name) > 0) {
    return;
  }
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  throw UserError(
      "the model has no {} named '{}'\n  {}", kind, name,
      known.empty() ? "give whole shapes with --shape INPUT=1x2x3" : "it has " + join(known, ", "));
}

void check_names(std::span<const DeclaredInput> inputs, const SizeBindings& sizes) {
  std::vector<std::string> input_names;
  std::vector<std::string> dimension_names;
  for (const DeclaredInput& input : inputs) {
    input_names.push_back(input.name);
    for (const Dimension& dimension : input.dimensions) {
      if (!dimension.name.empty()) {
        dimension_names.push_back(dimension.name);
      }
    }
  }
  for (const auto& [name, shape] : sizes.shapes) {
    check_known("input", name, input_names);
  }
  for (const auto& [name, size] : sizes.dimensions) {
    std::ranges::copy_if(
        size.addends, std::back_inserter(dimension_names),
        [&](const std::string& addend) { return sizes.dimensions.contains(addend); });
  }
  for (const auto& [name, size] : sizes.dimensions) {
    for (const std::string& addend : size.addends) {
      check_known("dimension", addend, dimension_names);
    }
    check_known("dimension", name, dimension_names);
  }
}

/// Examples without a name go to the inputs that no other names, in order.
const SizeBindings::Example* example_for(const SizeBindings& sizes, const std::string& input,
                                         std::span<const DeclaredInput> earlier) {
  const auto named = [&](const std::string& name) {
    return std::ranges::find(sizes.examples, name, &SizeBindings::Example::input);
  };
  if (is_state(input, sizes.states)) {
    return nullptr;
  }
  auto found = named(input);
  if (found == sizes.examples.end()) {
    auto nameless =
        sizes.examples | std::views::filter([](const auto& each) { return !each.input; });
    const auto taken = std::ranges::count_if(earlier, [&](const DeclaredInput& each) {
      return named(each.name) == sizes.examples.end() && !is_state(each.name, sizes.states);
    });
    found = std::ranges::next(nameless.begin(), taken, nameless.end()).base();
  }
  return found == sizes.examples.end() || found->file.empty() ? nullptr : &*found;
}

/// A --shape for the input, with "N" for each size to fill in.
std::string shape_flag(const DeclaredInput& input) {
  std::vector<std::string> sizes;
  for (const Dimension& dimension : input.dimensions) {
    sizes.push_back(dimension.size ? std::to_string(*dimension.size) : "N");
  }
  return fmt::format("--shape {}={}", input.name, join(sizes, "x"));
}

/// Each open dimension is known by a name: its own, or else its input's and its place.
class Binder {
 public:
  Binder(std::span<const DeclaredInput> inputs, const SizeBindings& sizes, SizeTable& table)
      : inputs_(inputs), sizes_(sizes), table_(table), bindings_(sizes.dimensions) {}

  std::vector<Sizes> bind() {
    std::ranges::for_each(inputs_, [&](const DeclaredInput& input) { learn_from_shape(input); });
    for_each_open([&](const DeclaredInput& input, size_t axis) { learn_from_name(input, axis); });
    for_each_open(
        [&](const DeclaredInput& input, size_t axis) { learn_from_example(input, axis); });
    refuse_unbound();
    std::vector<Sizes> shapes;
    for (const DeclaredInput& input : inputs_) {
      Sizes& shape = shapes.emplace_back();
      for (const Dimension& dimension : input.dimensions) {
        shape.push_back(dimension.size ? *dimension.size
                                       : size_named(name_of(input, shape.size())));
      }
      in_context("input '" + input.name + "'", [&] { check_shape(shape.most()); });
    }
    return shapes;
  }

 private:
  static std::string name_of(const DeclaredInput& input, size_t axis) {
    const std::string& own = input.dimensions[axis].name;
    return own.empty() ? fmt::format("{}_{}", input.name, axis) : own;
  }

  void for_each_open(const std::function<void(const DeclaredInput&, size_t)>& visit) const {
    for (const DeclaredInput& input : inputs_) {
      for (size_t axis = 0; axis < input.dimensions.size(); ++axis) {
        if (!input.dimensions[axis].size) {
          visit(input, axis);
        }
      }
    }
  }

  void learn_from_shape(const DeclaredInput& input) {
    const auto given = sizes_.shapes.find(input.name);
    if (given == sizes_.shapes.end()) {
      return;
    }
    const std::vector<Interval>& shape = given->second;
    if (shape.size() != input.dimensions.size()) {
      throw UserError("input '{}' has {} dimensions, but --shape gives it {}", input.name,
                      input.dimensions.size(), shape.size());
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<int64_t> fixed = input.dimensions[axis].size;
      const SizeBinding known =
          fixed ? *fixed : bindings_.try_emplace(name_of(input, axis), shape[axis]).first->second;
      if (known != shape[axis]) {
        throw UserError("dimension {} of input '{}' is {}, but --shape gives it {}{}", axis,
                        input.name, known.addends.empty() ? to_string(known.range) : "a sum",
                        to_string(shape[axis]),
                        fixed ? "" : "\n  bind it once, with --dim " + name_of(input, axis) + "=N");
      }
    }
  }

  /// Exporters name a dimension by its formula, as "past + 1".
  void learn_from_name(const DeclaredInput& input, size_t axis) {
    const std::string& name = input.dimensions[axis].name;
    const std::vector<std::string> terms = split(name, "+");
    const auto is_known = [&](const std::string& term) {
      return parse_integer(trimmed(term)).value_or(-1) >= 0 ||
             bindings_.contains(std::string(trimmed(term)));
    };
    if (terms.size() > 1 && std::ranges::all_of(terms, is_known)) {
      bindings_.try_emplace(name, parse_size_binding(name));
    }
  }

  void learn_from_example(const DeclaredInput& input, size_t axis) {
    const SizeBindings::Example* example =
        example_for(sizes_, input.name, inputs_.first(&input - inputs_.data()));
    const std::string name = name_of(input, axis);
    if (example == nullptr || example->shape.size() != input.dimensions.size()) {
      return;
    }
    const int64_t size = example->shape[axis];
    if (bindings_.try_emplace(name, size).second) {
      witnesses_.emplace(name, example->file);
    } else if (witnesses_.contains(name) && bindings_.at(name) != size) {
      throw UserError(
          "'{0}' is {1} in {2}, but {3} in {4}\n  the model has one such size; --dim {0}=N says "
          "which it is",
          name, bindings_.at(name).range.min, witnesses_.at(name), size, example->file);
    }
  }

  void refuse_unbound() {
    std::set<std::string> missing;
    std::vector<std::string> places;
    std::vector<std::string> flags;
    for_each_open([&](const DeclaredInput& input, size_t axis) {
      const std::string name = name_of(input, axis);
      if (bindings_.contains(name) || !missing.insert(name).second) {
        return;
      }
      const bool has_name = !input.dimensions[axis].name.empty();
      const std::string flag = has_name ? "--dim " + name + "=N" : shape_flag(input);
      if (axis == 0) {
        log::note("the batch size of input '{}' is taken as 1; change it with {}", input.name,
                  flag);
        bindings_.emplace(name, 1);
        return;
      }
      places.push_back(fmt::format("input '{}' has the unbound dimension {}", input.name,
                                   has_name ? "'" + name + "'" : std::to_string(axis)));
      if (std::ranges::count(flags, flag) == 0) {
        flags.push_back(flag);
      }
    });
    if (!places.empty()) {
      throw UserError("{}\n  bind {} with {}\n  N is a number, or a range like 1..512",
                      join(places, ", and "), places.size() == 1 ? "it" : "them", join(flags, " "));
    }
  }

  Size size_named(const std::string& name) {
    if (const std::optional<Size> known = table_.find(name)) {
      return *known;
    }
    const SizeBinding& binding = bindings_.at(name);
    if (binding.addends.empty()) {
      return table_.add_given(name, binding.range);
    }
    if (!begun_.insert(name).second) {
      throw UserError("--dim makes '{}' a sum that it is itself part of", name);
    }
    Size sum = binding.range.min;
    for (const std::string& addend : binding.addends) {
      sum = sum + size_named(addend);
    }
    return table_.add_named(name, sum);
  }

  std::span<const DeclaredInput> inputs_;
  const SizeBindings& sizes_;
  SizeTable& table_;
  std::map<std::string, SizeBinding> bindings_;
  std::map<std::string, std::string> witnesses_;  ///< The file that each size was taken from.
  std::set<std::string> begun_;                   ///< The sums that have been entered upon.
};

}  // namespace

std::optional<size_t> rank_given(const SizeBindings& sizes, const std::string& input,
                                 std::span<const DeclaredInput> earlier) {
  if (const auto given = sizes.shapes.find(input); given != sizes.shapes.end()) {
    return given->second.size();
  }
  const SizeBindings::Example* example = example_for(sizes, input, earlier);
  return example != nullptr ? std::optional(example->shape.size()) : std::nullopt;
}

std::vector<Sizes> bind_sizes(std::span<const DeclaredInput> inputs, const SizeBindings& sizes,
                              SizeTable& table) {
  check_names(inputs, sizes);
  return Binder(inputs, sizes, table).bind();
}

}  // namespace whet
