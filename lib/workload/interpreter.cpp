#include "interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "whet/support/arithmetic.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

bool is_always_inside(const Access& access) {
  return std::ranges::all_of(access.subscripts, [](const Subscript& subscript) {
    return !subscript.offset && subscript.index.bounds().within(subscript.extent);
  });
}

}  // namespace

Interpreter::Interpreter(const Stage& stage, const TensorLookup& tensors, const Deadline& deadline)
    : deadline_(deadline), axes_(stage.axes()), coordinates_(axes_.size()) {
  std::unordered_map<const Node*, size_t> places;
  for (const Expr& node : post_order(stage.body)) {
    Step step{node, node->op == Op::Load ? &tensors(node->access.tensor) : nullptr};
    if (node->op == Op::Load && is_always_inside(node->access)) {
      step.offset = node->access.offset();
    }
    for (const Expr& child : children(node)) {
      step.children.push_back(places.at(child.identity()));
    }
    places.emplace(node.identity(), steps_.size());
    steps_.push_back(std::move(step));
  }
}

const Interpreter::Column& Interpreter::run(int64_t first, int64_t count) {
  deadline_.enforce();
  count_ = count;
  locate(first);
  for (Step& step : steps_) {
    switch (step.node->op) {
      case Op::Literal: step.values.assign(count_, step.node->literal); break;
      case Op::Position: step.values = column_of(step.node->position); break;
      case Op::Load: read(step); break;
      default: compute(step);
    }
  }
  return steps_.back().values;
}

void Interpreter::locate(int64_t first) {
  int64_t stride = 1;
  for (size_t axis = axes_.size(); axis-- > 0;) {
    const int64_t extent = axes_[axis].extent;
    Column& column = coordinates_[axis];
    column.resize(count_);
    // A coordinate holds for `stride` points in a row, and after a period the pattern repeats.
    const int64_t period = std::min(stride * extent, count_);
    int64_t coordinate = first / stride % extent;
    for (int64_t start = -(first % stride); start < period; start += stride) {
      std::fill(column.begin() + std::max<int64_t>(start, 0),
                column.begin() + std::min(start + stride, period), coordinate);
      coordinate = coordinate + 1 == extent ? 0 : coordinate + 1;
    }
    for (int64_t filled = period; filled < count_; filled *= 2) {
      std::copy_n(column.begin(), std::min(filled, count_ - filled), column.begin() + filled);
    }
    stride *= extent;
  }
}

Interpreter::Column Interpreter::column_of(const Index& index) const {
  Column sum(count_, index.constant());
  for (const auto& [atom, coefficient] : index.terms()) {
    Column divided = atom.dividend ? column_of(*atom.dividend) : Column();
    for (int64_t& value : divided) {
      value = atom.kind == Index::Atom::Kind::Quotient ? floor_div(value, atom.divisor)
                                                       : floor_mod(value, atom.divisor);
    }
    const Column& values = atom.dividend ? divided : coordinates_[static_cast<size_t>(atom.var.id)];
    const int64_t factor = coefficient;
    std::ranges::transform(sum, values, sum.begin(), [factor](int64_t total, int64_t value) {
      return total + (factor * value);
    });
  }
  return sum;
}

Interpreter::Column Interpreter::offsets_of(const Step& step) const {
  if (step.offset) {
    return column_of(*step.offset);
  }
  auto child = step.children.begin();
  Column offsets(count_, 0);
  for (const Subscript& subscript : step.node->access.subscripts) {
    const int64_t extent = subscript.extent;
    const Column indices = column_of(subscript.index);
    const Column* data = subscript.offset ? &steps_[*child++].values : nullptr;
    for (size_t i = 0; i < offsets.size(); ++i) {
      const int64_t index =
          data == nullptr ? indices[i]
                          : std::min(std::max<int64_t>(indices[i] + (*data)[i], 0), extent - 1);
      offsets[i] = index < 0 || index >= extent ? -1 : (offsets[i] * extent) + index;
    }
  }
  return offsets;
}

void Interpreter::read(Step& step) const {
  const Word* fill = step.node->access.fill ? steps_[step.children.back()].values.data() : nullptr;
  const char* array = step.tensor->bytes().data();
  const DType type = step.node->type;
  step.values = offsets_of(step);
  for (size_t i = 0; Word & value : step.values) {
    if (value >= 0) {
      value = read_word(array, type, value);
    } else {
      value = fill != nullptr ? fill[i] : 0;
    }
    ++i;
  }
}

void Interpreter::compute(Step& step) const {
  const Node& node = *step.node;
  const DType operand_type = node.operands[0]->type;
  const Column& first = steps_[step.children.front()].values;
  const Column& second = steps_[step.children[step.children.size() / 2]].values;
  const Column& third = steps_[step.children.back()].values;
  step.values.resize(count_);
  apply_to_each(node.op, node.type, operand_type, {first.data(), second.data(), third.data()},
                step.values);
}

}  // namespace whet
