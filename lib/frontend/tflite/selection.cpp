// Operators that choose or place elements by data.
#include "tflite/kept.h"
#include "tflite/node.h"
#include "whet/graph/control.h"

namespace whet::tflite {
namespace {

using namespace format;

Value converted(const Node& node, const Value& value, DType type) {
  return node.step("cast", {value}, {{"to", std::string(long_name_of(type))}});
}

Values top_k(const Node& node) {
  const Value& input = node.input(0);
  const Size count =
      size_from(node.graph(), node.input(1), input.rank() > 0 ? input.sizes().back() : 0);
  const Values results = node.steps("top_k", {stored_values(input)}, {{"count", Sizes{count}}});
  return {results[0], converted(node, results[1], node.tensors().dtype(node.output(1)))};
}

Values where(const Node& node) {
  return {Graph::transpose(node.step("nonzero", {stored_values(node.input(0))}), Integers{1, 0})};
}

Values scatter_nd(const Node& node) {
  const Value updates = stored_values(node.input(1));
  const DType type = updates.dtype() == DType::Bool ? DType::I32 : updates.dtype();
  const Value zeros =
      node.step("expand", {node.graph().constant(whet::Tensor::of_words({type, {}}, {{0}}))},
                {{"shape", node.sizes(2)}});
  const Value sums = node.step("scatter_nd", {zeros, node.input(0), converted(node, updates, type)},
                               {{"reduction", std::string("add")}});
  return {converted(node, sums, updates.dtype())};
}

Values reverse_sequence(const Node& node) {
  const auto& options = node.options<ReverseSequenceOptions>();
  return node.move(
      "reverse_sequence", node.inputs(),
      {{"axis", int64_t{options.axis()}}, {"batch_axis", int64_t{options.batch_axis()}}});
}

/// The indices, with zeros after them; the same for their scores, if asked; and how many there are.
Translation suppression(bool gives_scores) {
  return [gives_scores](const Node& node) {
    if (gives_scores && node.constant(5).reshaped({}).number(0) != 0) {
      throw UserError("soft suppression is not supported\n  export the model with a sigma of 0");
    }
    Graph& graph = node.graph();
    const Size count = node.input(1).sizes().count();
    const Value scores = graph.reshape(node.input(1), {count});
    const Value padded =
        node.step("non_max_suppression",
                  {graph.reshape(node.input(0), {1, count, 4}),
                   graph.reshape(scores, {1, 1, count}), node.input(3), node.input(4)},
                  {{"count", node.integer(2)}, {"drops_equal_overlap", true}});
    const Kept kept(graph, graph.reshape(padded, {padded.size(2)}));
    Values results{kept.each([](const Expr& box, const Index&) { return box; }),
                   graph.reshape(kept.count(DType::I32), {})};
    if (gives_scores) {
      results.insert(results.begin() + 1, kept.each([&](const Expr& box, const Index&) {
        return scores.gathered({0}, {box});
      }));
    }
    return results;
  };
}

}  // namespace

Value Kept::each(const std::function<Expr(const Expr&, const Index&)>& of_box,
                 const Size& width) const {
  graph_.begin("kept");
  const Value rows = graph_.compute(
      {indices_.size(0), width},
      [&](const Indices& at) {
        const Expr box = indices_({at[0]});
        return select(less(box, 0), 0, of_box(box, at[1]));
      },
      Ordering::RowMajor);
  return graph_.reshape(rows, {rows.sizes().count()});
}

Value Kept::count(DType type) const {
  graph_.begin("kept");
  return graph_.reduce({1}, {indices_.size(0)}, Reducer::Sum,
                       [&](const Indices&, const Indices& term) {
                         return cast(type, less_equal(0, indices_(term)));
                       });
}

Translations selection_translations() {
  using enum Builtin;
  return {
      {DYNAMIC_UPDATE_SLICE,
       [](const Node& node) { return node.move("update_slice", node.inputs()); }},
      {NON_MAX_SUPPRESSION_V4, suppression(false)},
      {NON_MAX_SUPPRESSION_V5, suppression(true)},
      {REVERSE_SEQUENCE, reverse_sequence},
      {SCATTER_ND, scatter_nd},
      {TOPK_V2, top_k},
      {WHERE, where},
  };
}

}  // namespace whet::tflite
