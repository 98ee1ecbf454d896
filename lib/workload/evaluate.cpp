#include "whet/workload/evaluate.h"

#include <array>
#include <utility>

#include <tbb/parallel_for.h>

#include "interpreter.h"
#include "products.h"
#include "whet/support/arithmetic.h"
#include "whet/support/rope.h"
#include "whet/workload/running_sum.h"

namespace whet {
namespace {

/// A reduction under way.
class Total {
 public:
  Total(Reducer reducer, DType type)
      : op_(op_of(reducer)),
        type_(type),
        identity_(identity_of(reducer, type)->literal),
        word_(identity_) {}

  void add(Word term) {
    if (is_float_sum()) {
      sum_ += float_of(term);
    } else {
      word_ = apply(op_, type_, type_, std::array{word_, term});
    }
  }

  Word so_far() const { return is_float_sum() ? word_of(static_cast<float>(sum_)) : word_; }

  /// The result; the next term starts a new reduction.
  Word take() {
    const Word result = so_far();
    sum_ = 0;
    word_ = identity_;
    return result;
  }

 private:
  bool is_float_sum() const { return op_ == Op::Add && type_ == DType::F32; }

  Op op_;
  DType type_;
  Word identity_;
  Word word_;
  double sum_ = 0;
};

/// Writes the elements from `first` up to `end` into the stage's `array`.
void evaluate_elements(const Stage& stage, Interpreter& body, int64_t first, int64_t end,
                       char* array) {
  const DType type = stage.body->type;
  int64_t written = first;
  if (!stage.reduces()) {
    body.for_each(first, end, [&](Word value) { write_word(array, type, written++, value); });
    return;
  }
  const int64_t terms = element_count(stage.reduction);
  Total total(stage.reducer, type);
  int64_t added = 0;
  body.for_each(first * terms, end * terms, [&](Word term) {
    total.add(term);
    if (++added == terms) {
      write_word(array, type, written++, total.take());
      added = 0;
    }
  });
}

/// In one pass, where the definition takes one for each element.
Tensor evaluate_running_sum(const RunningSum& sum, const TensorLookup& tensors,
                            const Deadline& deadline) {
  const Tensor terms = evaluate_point_by_point(sum.terms, tensors, deadline);
  const int64_t length = terms.shape()[sum.axis];
  const int64_t stride = dense_strides(terms.shape())[sum.axis];
  std::string bytes = zero_bytes(terms.type().bytes(), deadline);
  for (int64_t line = 0; line < terms.size() / length; ++line) {
    const int64_t start = (line / stride * stride * length) + (line % stride);
    Total total(Reducer::Sum, terms.dtype());
    for (int64_t step = 0; step < length; ++step) {
      const int64_t offset = start + (stride * (sum.is_reversed ? length - 1 - step : step));
      total.add(terms.word(offset));
      write_word(bytes.data(), terms.dtype(), offset, total.so_far());
    }
  }
  return {terms.type(), std::move(bytes)};
}

}  // namespace

Tensor evaluate_point_by_point(const Stage& stage, const TensorLookup& tensors,
                               const Deadline& deadline) {
  const TensorType type = stage.type();
  const int64_t terms = std::max<int64_t>(element_count(stage.reduction), 1);
  const tbb::blocked_range<int64_t> elements(0, type.elements(),
                                             ceil_div(Interpreter::points_in_share, terms));
  std::string bytes = zero_bytes(type.bytes(), deadline);
  tbb::parallel_for(elements, [&](const tbb::blocked_range<int64_t>& share) {
    Interpreter body(stage, tensors, deadline);
    evaluate_elements(stage, body, share.begin(), share.end(), bytes.data());
  });
  return {type, std::move(bytes)};
}

Tensor evaluate(const Stage& stage, const TensorLookup& tensors, const Deadline& deadline) {
  if (const std::optional<RunningSum> sum = as_running_sum(stage)) {
    return evaluate_running_sum(*sum, tensors, deadline);
  }
  std::optional<Tensor> product = evaluate_as_product(stage, tensors, deadline);
  return product ? *std::move(product) : evaluate_point_by_point(stage, tensors, deadline);
}

std::vector<Tensor> bind_parameters(const Workload& workload, std::span<const Tensor> inputs,
                                    std::span<const Tensor> constants) {
  std::vector<Tensor> tensors;
  auto input = inputs.begin();
  auto constant = constants.begin();
  for (const Parameter& parameter : workload.parameters) {
    tensors.push_back(parameter.constant ? *constant++ : *input++);
  }
  return tensors;
}

Tensor evaluate(const Stage& stage, std::span<const Tensor> tensors, const Deadline& deadline) {
  return evaluate(
      stage, [&](TensorId id) -> const Tensor& { return tensors[static_cast<size_t>(id)]; },
      deadline);
}

Tensor evaluate(const Workload& workload, std::span<const Tensor> inputs,
                std::span<const Tensor> constants, const Deadline& deadline) {
  std::vector<Tensor> tensors = bind_parameters(workload, inputs, constants);
  for (const Stage& stage : workload.stages) {
    tensors.push_back(evaluate(stage, tensors, deadline));
  }
  return tensors.back();
}

}  // namespace whet
