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

bool is_product(const Stage& stage) {
  return stage.reduces() && stage.reducer == Reducer::Sum && stage.body->op == Op::Mul &&
         stage.body->operands[0].identity() != stage.body->operands[1].identity();
}

Stage stage_of(const Sizes& axes, size_t rank, Reducer reducer, Expr body) {
  const Shape extents = axes.most();
  const auto reducing = extents.begin() + static_cast<int64_t>(rank);
  return {{extents.begin(), reducing},
          {reducing, extents.end()},
          reducer,
          std::move(body),
          axes.are_fixed() ? Sizes() : axes};
}

Size Stage::size_of(VarId axis) const {
  const auto place = static_cast<size_t>(axis);
  if (!sizes.empty()) {
    return sizes[place];
  }
  return place < shape.size() ? shape[place] : reduction[place - shape.size()];
}

Sizes Stage::actual_shape() const {
  return sizes.empty() ? Sizes(shape) : Sizes(sizes.begin(), sizes.begin() + std::ssize(shape));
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
         is_epilogue(stages.back(), tensor_of_stage(anchor()), stages[anchor()]);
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
    if (access.fill || access.is_gather() ||
        (access.has_sizes() && !views_alike(body, tensor, access.sizes())) ||
        (offset && *offset != access.offset()) ||
        !access.offset().bounds().within(element_count(access.shape()))) {
      return std::nullopt;
    }
    offset = access.offset();
  }
  return offset;
}

std::optional<Indices> invert_access(const Stage& stage, TensorId tensor, const Index& offset) {
  const std::optional<Index> read = sole_offset(stage.body, tensor);
  if (stage.reduces() || !read || !read->is_affine() || read->has_sizes() ||
      read->constant() != 0) {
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
           (element_count(node->access.shape()) == element_count(radices) &&
            node->access.sizes().count() == stage.actual_shape().count());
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

bool views_alike(const Expr& body, TensorId tensor, const Sizes& stored) {
  return std::ranges::all_of(loads_in(body), [&](const Expr& read) {
    return read->access.tensor != tensor || lie_alike(read->access.sizes(), stored);
  });
}

bool is_epilogue(const Stage& reader, TensorId tensor, const Stage& producer) {
  return invert_access(reader, tensor, 0) &&
         views_alike(reader.body, tensor, producer.actual_shape());
}

}  // namespace whet
