// Operators that reduce, or search, along axes.
#include <limits>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "operators/rows.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using Recipe = Value (*)(Graph&, const Rows&, DType);

template <Reducer reducer>
Value plain(Graph& /*graph*/, const Rows& rows, DType /*type*/) {
  return rows.reduce(reducer);
}

template <Reducer reducer>
Value logical(Graph& graph, const Rows& rows, DType /*type*/) {
  const Value bytes =
      rows.reduce(reducer, [](const Expr& x, const Indices&) { return cast(DType::U8, x); });
  return transformed(graph, bytes, [](const Expr& x) { return cast(DType::Bool, x); });
}

Value mean(Graph& graph, const Rows& rows, DType type) {
  const DType wide = type == DType::F32 ? DType::F32 : DType::I64;
  const Value means = rows.mean([&](const Expr& x, const Indices&) { return cast(wide, x); });
  return wide == type ? means
                      : transformed(graph, means, [&](const Expr& x) { return cast(type, x); });
}

Value sum_of_squares(Graph& /*graph*/, const Rows& rows, DType /*type*/) {
  return rows.reduce(Reducer::Sum, [](const Expr& x, const Indices&) { return x * x; });
}

Value l1_norm(Graph& /*graph*/, const Rows& rows, DType /*type*/) {
  return rows.reduce(Reducer::Sum,
                     [](const Expr& x, const Indices&) { return make(Op::Abs, {x}); });
}

Value l2_norm(Graph& graph, const Rows& rows, DType type) {
  return transformed(graph, sum_of_squares(graph, rows, type), square_root);
}

Value log_sum_exp(Graph& graph, const Rows& rows, DType /*type*/) {
  // An infinite maximum is not subtracted, which would give NaN.
  const Value shift = transformed(graph, rows.reduce(Reducer::Max), [](const Expr& most) {
    return select(less(make(Op::Abs, {most}), std::numeric_limits<double>::infinity()), most, 0);
  });
  const Value sum = rows.reduce(Reducer::Sum, [&](const Expr& x, const Indices& at) {
    return make(Op::Exp, {x - shift.broadcast(at)});
  });
  return graph.compute(sum.sizes(),
                       [&](const Indices& at) { return make(Op::Log, {sum(at)}) + shift(at); });
}

AttributeSpec keep_dims_attribute() {
  return {"keep_dims", false, "Keep each reduced dimension, with an extent of 1."};
}

Value as_asked(Graph& graph, const Call& call, const Rows& rows, const Value& result) {
  return call.flag("keep_dims") ? result : graph.reshape(result, rows.others());
}

Operator reduction(const char* name, Domain domain, const char* summary, Recipe recipe,
                   const QuantizedRule& quantized = through_floats) {
  const auto define = [domain, recipe](Graph& graph, const Call& call) {
    require_domain(domain, operands_of(call));
    const Rows rows(graph, call.input(0), call.integers("axes"));
    return std::vector{as_asked(graph, call, rows, recipe(graph, rows, call.input(0).dtype()))};
  };
  return {.name = name,
          .inputs = {"input"},
          .attributes = {{"axes", std::vector<int64_t>{}, "The axes to reduce; by default, all."},
                         keep_dims_attribute()},
          .summary = summary,
          .define = define,
          .quantized = quantized};
}

/// Finds the extreme, and then the first or last place that holds it.
template <Reducer reducer>
std::vector<Value> define_arg(Graph& graph, const Call& call) {
  require_domain(Domain::Numbers, operands_of(call));
  const size_t axis = dimension_in(call.input(0), call.integer("axis"));
  const Rows rows(graph, call.input(0), {call.integer("axis")});
  const Size length = rows.length();
  if (length.least() == 0 && !graph.size_table().depends_on_data(length)) {
    throw UserError("an empty axis has no extreme");
  }
  const Value extreme = rows.reduce(reducer);
  const Reducer choice = call.flag("last") ? Reducer::Max : Reducer::Min;
  Value place = rows.reduce(choice, [&](const Expr& x, const Indices& at) {
    const Expr found = equal(x, extreme.broadcast(at));
    return select(x->type == DType::F32 ? found | is_nan(x) : found, position(at[axis]),
                  identity_of(choice, DType::I32));
  });
  if (length.least() == 0) {
    place = transformed(graph, place, [&](const Expr& x) {
      return make(Op::Require, {less(0, value_of(DType::I32, length)), max(x, 0)});
    });
  }
  const Value result =
      call.text("index_type") == "int32"
          ? place
          : transformed(graph, place, [](const Expr& x) { return cast(DType::I64, x); });
  return {as_asked(graph, call, rows, result)};
}

Operator arg_reduction(const char* name, const char* summary, const Definition& define) {
  return {.name = name,
          .inputs = {"input"},
          .attributes = {{"axis", int64_t{-1}, "The axis to search."},
                         keep_dims_attribute(),
                         {"last", false, "Among equals, take the last instead of the first."},
                         {"index_type", std::string("int64"), "The result's.", {"int64", "int32"}}},
          .summary = summary,
          .define = define,
          .quantized = by_definition};
}

std::vector<Value> define_cumulative_sum(Graph& graph, const Call& call) {
  require_domain(Domain::Numbers, operands_of(call));
  const Value& input = call.input(0);
  const size_t axis = dimension_in(input, call.integer("axis"));
  const int64_t direction = call.flag("reverse") ? 1 : -1;
  const int64_t skipped = call.flag("exclusive") ? 1 : 0;
  return {graph.reduce(input.sizes(), {input.size(axis)}, Reducer::Sum,
                       [&](Indices at, const Indices& distance) {
                         at[axis] = at[axis] + ((distance[0] + skipped) * direction);
                         return input.padded(at, literal(input.dtype(), 0));
                       })};
}

}  // namespace

std::vector<Operator> reduction_operators() {
  using enum Domain;
  return {
      reduction("reduce_sum", Numbers, "The sum.", plain<Reducer::Sum>, integer_sum),
      reduction("reduce_mean", Numbers, "The mean; integers truncate.", mean, integer_mean),
      reduction("reduce_prod", Numbers, "The product.", plain<Reducer::Product>),
      reduction("reduce_min", Numbers, "The least.", plain<Reducer::Min>, on_stored_values),
      reduction("reduce_max", Numbers, "The greatest.", plain<Reducer::Max>, on_stored_values),
      reduction("reduce_all", Bools, "Whether all are true.", logical<Reducer::Min>),
      reduction("reduce_any", Bools, "Whether any is true.", logical<Reducer::Max>),
      reduction("reduce_sum_square", Numbers, "The sum of squares.", sum_of_squares),
      reduction("reduce_l1", Numbers, "The sum of magnitudes.", l1_norm),
      reduction("reduce_l2", Floats, "The root of the sum of squares.", l2_norm),
      reduction("reduce_log_sum_exp", Floats, "log(sum(exp(x))), without overflow.", log_sum_exp),
      arg_reduction("arg_max", "The index of the greatest.", define_arg<Reducer::Max>),
      arg_reduction("arg_min", "The index of the least.", define_arg<Reducer::Min>),
      {.name = "cumulative_sum",
       .inputs = {"input"},
       .attributes = {{"axis", int64_t{-1}, "The axis to sum along."},
                      {"exclusive", false, "Leave each element out of its own sum."},
                      {"reverse", false, "Sum from the end."}},
       .summary = "Running sums.",
       .define = define_cumulative_sum},
  };
}

}  // namespace whet
