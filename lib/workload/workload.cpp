#include "whet/workload/workload.h"

#include <algorithm>
#include <limits>

#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet {

Op op_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::Sum: return Op::Add;
    case Reducer::Product: return Op::Mul;
    case Reducer::Min: return Op::Min;
    case Reducer::Max: break;
  }
  return Op::Max;
}

Expr identity_of(Reducer reducer, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (reducer) {
    case Reducer::Sum: return literal(type, 0);
    case Reducer::Product: return literal(type, 1);
    case Reducer::Min: return literal(type, infinity);
    case Reducer::Max: break;
  }
  return type == DType::Bool ? literal(type, 0) : literal(type, -infinity);
}

std::vector<Var> Stage::axes() const {
  std::vector<Var> all;
  for (const Shape* extents : {&shape, &reduction}) {
    for (const int64_t extent : *extents) {
      all.push_back({static_cast<VarId>(all.size()), extent});
    }
  }
  return all;
}

double Stage::points() const {
  return static_cast<double>(element_count(shape)) * static_cast<double>(element_count(reduction));
}

Indices axes_over(const Shape& extents, size_t first) {
  Indices axes;
  for (const int64_t extent : extents) {
    axes.emplace_back(Var{static_cast<VarId>(first + axes.size()), extent});
  }
  return axes;
}

Stage stage_over(const Expr& body, std::span<const Var> spatial, std::span<const Var> summed) {
  std::vector<Var> all(spatial.begin(), spatial.end());
  all.insert(all.end(), summed.begin(), summed.end());
  const Indices axes = axes_over(extents_of(all));
  const auto axis_of = [&](Var var) { return axes.at(std::ranges::find(all, var) - all.begin()); };
  return {extents_of(spatial), extents_of(summed), Reducer::Sum, substitute(body, axis_of)};
}

TensorId Workload::tensor_of_stage(size_t stage) const {
  return static_cast<TensorId>(parameters.size() + stage);
}

std::string Workload::name_of(TensorId tensor) const {
  const auto number = static_cast<size_t>(tensor);
  if (number >= parameters.size()) {
    return fmt::format("stage{}", number - parameters.size());
  }
  const bool constant = parameters[number].constant;
  return fmt::format(
      "{}{}", constant ? "const" : "in",
      std::ranges::count(std::span(parameters).first(number), constant, &Parameter::constant));
}

size_t Workload::anchor() const {
  size_t heaviest = stages.size() - 1;
  double most = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].reduces() && stages[i].points() >= most) {
      heaviest = i;
      most = stages[i].points();
    }
  }
  return heaviest;
}

bool Workload::has_epilogue() const {
  return anchor() + 2 == stages.size() &&
         invert_access(stages.back(), tensor_of_stage(anchor()), 0);
}

double Workload::operations() const {
  double total = 0;
  for (size_t i = 0; i < stages.size() - (has_epilogue() ? 1 : 0); ++i) {
    const bool multiplies = stages[i].reduces() && stages[i].body->op == Op::Mul;
    total += stages[i].points() * (multiplies ? 2 : 1);
  }
  return total;
}

std::optional<Index> sole_offset(const Expr& body, TensorId tensor) {
  std::optional<Index> offset;
  for (const Expr& read : loads_in(body)) {
    const Access& access = read->access;
    if (access.tensor != tensor) {
      continue;
    }
    if (access.fill || access.is_gather() || (offset && *offset != access.offset()) ||
        !access.offset().bounds().within(element_count(access.shape()))) {
      return std::nullopt;
    }
    offset = access.offset();
  }
  return offset;
}

std::optional<Indices> invert_access(const Stage& stage, TensorId tensor, const Index& offset) {
  const std::optional<Index> read = sole_offset(stage.body, tensor);
  if (stage.reduces() || !read || !read->is_affine() || read->constant() != 0) {
    return std::nullopt;
  }
  // The access is one to one if the axes are the digits of the offset, in some order.
  std::vector<Index::Term> digits = read->terms();
  std::ranges::sort(digits, std::greater(), &Index::Term::coefficient);
  Shape radices;
  for (const Index::Term& digit : digits) {
    radices.push_back(digit.atom.var.extent);
  }
  const auto spans_tensor = [&](const Expr& node) {
    return node->access.tensor != tensor ||
           element_count(node->access.shape()) == element_count(radices);
  };
  if (element_count(radices) != element_count(stage.shape) ||
      !std::ranges::equal(digits, dense_strides(radices), {}, &Index::Term::coefficient) ||
      !std::ranges::all_of(loads_in(stage.body), spans_tensor)) {
    return std::nullopt;
  }
  const Indices values = unflatten(offset, radices);
  Indices axes(stage.shape.size());
  for (size_t i = 0; i < digits.size(); ++i) {
    axes[static_cast<size_t>(digits[i].atom.var.id)] = values[i];
  }
  return axes;
}

}  // namespace whet
