#include "sizes.h"

#include <algorithm>

#include "model_limits.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet {
namespace {

using NamedSizes = std::map<std::string, int64_t>;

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
    check_known("dimension", name, dimension_names);
  }
}

void learn_from_shape(const DeclaredInput& input, const Shape& shape, NamedSizes& named) {
  if (shape.size() != input.dimensions.size()) {
    throw UserError("input '{}' has {} dimensions, but --shape gives it {}", input.name,
                    input.dimensions.size(), to_string(shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [fixed, name] = input.dimensions[axis];
    const int64_t size = name.empty() ? fixed.value_or(shape[axis])
                                      : named.try_emplace(name, shape[axis]).first->second;
    if (size != shape[axis]) {
      throw UserError("dimension {} of input '{}' is {}, but --shape gives it {}", axis, input.name,
                      size, shape[axis]);
    }
  }
}

/// A --shape for the input, with "N" for each size to fill in.
std::string shape_flag(const DeclaredInput& input) {
  std::vector<std::string> sizes;
  for (const Dimension& dimension : input.dimensions) {
    sizes.push_back(dimension.size ? std::to_string(*dimension.size) : "N");
  }
  return fmt::format("--shape {}={}", input.name, join(sizes, "x"));
}

int64_t size_along(const DeclaredInput& input, size_t axis, NamedSizes& named) {
  const auto& [fixed, name] = input.dimensions[axis];
  if (fixed || named.contains(name)) {
    return fixed ? *fixed : named.at(name);
  }
  const std::string dimension = name.empty() ? std::to_string(axis) : "'" + name + "'";
  const std::string flag = name.empty() ? shape_flag(input) : "--dim " + name + "=N";
  if (axis > 0) {
    throw UserError("input '{}' has the unbound dimension {}\n  bind it with {}", input.name,
                    dimension, flag);
  }
  log::note("the batch size of input '{}' is taken as 1; change it with {}", input.name, flag);
  if (!name.empty()) {
    named[name] = 1;
  }
  return 1;
}

}  // namespace

std::vector<Shape> bind_sizes(std::span<const DeclaredInput> inputs, const SizeBindings& sizes) {
  check_names(inputs, sizes);
  NamedSizes named = sizes.dimensions;
  for (const DeclaredInput& input : inputs) {
    if (sizes.shapes.contains(input.name)) {
      learn_from_shape(input, sizes.shapes.at(input.name), named);
    }
  }
  std::vector<Shape> shapes;
  for (const DeclaredInput& input : inputs) {
    Shape shape = sizes.shapes.contains(input.name) ? sizes.shapes.at(input.name) : Shape{};
    while (shape.size() < input.dimensions.size()) {
      shape.push_back(size_along(input, shape.size(), named));
    }
    in_context("input '" + input.name + "'", [&] { check_shape(shape); });
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

}  // namespace whet
