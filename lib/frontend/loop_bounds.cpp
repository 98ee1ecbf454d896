// The body is built in a graph of its own, with the round as a size. What the graph can follow of
// that size is what the counters and the condition do.
#include "loop_bounds.h"

#include "whet/graph/control.h"
#include "whet/support/error.h"

namespace whet {
namespace {

class Probe {
 public:
  Probe(const Graph& real, const WhileLoop& loop) : real_(real), loop_(loop) {
    graph_.size_table() = real.size_table();
    round_ = graph_.size_table().add_inner("round", {0, most_rounds}, {});
  }

  Graph& graph() { return graph_; }
  Size round() const { return Size(Index(round_)); }

  /// One of the body's results, if it can be built from so little.
  std::optional<Value> result(size_t wanted, const Counters& counters) {
    std::vector<Value> carried;
    for (const Value& initial : loop_.carried) {
      carried.push_back(loop_.is_unchanged[carried.size()] ? imported(initial) : unknown(initial));
    }
    std::vector<Value> captured;
    for (const Value& value : loop_.captured) {
      captured.push_back(imported(value));
    }
    try {
      return loop_
          .body(graph_, arguments_in(graph_, round(), carried, counters, captured), {&wanted, 1})
          .front();
    } catch (const UserError&) {
      return std::nullopt;  // If the body is at fault, building it for good will say so.
    }
  }

  /// For how many rounds, from the first on, a Bool is `wanted`.
  RoundsBound rounds_while(const Expr& test, bool wanted) {
    const std::vector<Expr>& operands = test->operands;
    if (++looked_at_ > most_nodes) {
      return unknown_bound;
    }
    if (test->op == Op::Load && graph_[test->access.tensor].type.elements() == 1) {
      const Graph::Entry entry = graph_[test->access.tensor];
      if (entry.constant) {
        return (entry.constant->word(0) != 0) == wanted ? RoundsBound() : RoundsBound{0};
      }
      return entry.stage && !entry.stage->reduces() ? rounds_while(entry.stage->body, wanted)
                                                    : unknown_bound;
    }
    if (test->op == Op::Xor && operands[1]->op == Op::Literal) {
      return rounds_while(operands[0], wanted == (operands[1]->literal == 0));
    }
    if (test->op == (wanted ? Op::And : Op::Or)) {
      return both(rounds_while(operands[0], wanted), rounds_while(operands[1], wanted));
    }
    if ((test->op != Op::Less && test->op != Op::LessEqual) || is_float(operands[0]->type)) {
      return unknown_bound;
    }
    const Expr gap = cast(DType::I64, operands[1]) - cast(DType::I64, operands[0]) +
                     (test->op == Op::Less ? 0 : 1);
    return rounds_while_positive(wanted ? gap : 1 - gap);
  }

 private:
  static constexpr int most_nodes = 100;
  inline static const RoundsBound unknown_bound{.is_exact = false};

  Value unknown(const Value& like) {
    return graph_.input("", like.dtype(), like.sizes(), like.quantization);
  }

  Value imported(const Value& value) {
    if (const std::optional<Tensor> known = real_.constant_of(value)) {
      return graph_.constant(*known, value.quantization);
    }
    const std::optional<Sizes> sizes =
        is_float(value.dtype()) ? std::nullopt : real_.sizes_in(value);
    return sizes ? graph_.reshape(graph_.list(value.dtype(), *sizes), value.sizes())
                 : unknown(value);
  }

  static RoundsBound both(const RoundsBound& one, const RoundsBound& other) {
    const bool is_exact = one.is_exact && other.is_exact;
    if (!one.most || !other.most) {
      return {one.most ? one.most : other.most, is_exact};
    }
    if (is_at_most(*one.most, *other.most) == true) {
      return {one.most, is_exact};
    }
    return {other.most, is_exact && is_at_most(*other.most, *one.most) == true};
  }

  RoundsBound rounds_while_positive(const Expr& number) {
    const std::optional<Sizes> known =
        graph_.sizes_in(graph_.compute({}, [&](const Indices&) { return number; }));
    if (!known) {
      return unknown_bound;
    }
    const auto in_round = [&](int64_t round) {
      return Size(known->front().index().with_sizes(
          [&](const SizeVariable& size) { return size == round_ ? Index(round) : Index(size); }));
    };
    const Size start = in_round(0);
    const Size fall = start - in_round(1);
    const auto is_in_it = [&](const SizeVariable& size) { return start.uses(size); };
    if (!fall.is_fixed() || fall.fixed() <= 0 || known->front() != start - (fall * round()) ||
        std::ranges::any_of(std::span(graph_.size_table().variables()).subspan(round_.number),
                            is_in_it)) {
      return unknown_bound;
    }
    const bool is_exact = start.least() >= 0 || start.is_fixed();
    return {ceil_div(start.least() >= 0 ? start : std::max<int64_t>(start.most(), 0), fall.fixed()),
            is_exact};
  }

  const Graph& real_;
  const WhileLoop& loop_;
  Graph graph_;
  SizeVariable round_;
  int looked_at_ = 0;
};

}  // namespace

Value value_after(Graph& graph, const Counter& counter, const Size& rounds, const Value& like) {
  return graph.reshape(graph.list(like.dtype(), {counter.start + (rounds * counter.step)}),
                       like.sizes());
}

std::vector<Value> arguments_in(Graph& graph, const Size& round, std::vector<Value> carried,
                                const Counters& counters, std::span<const Value> captured) {
  for (const auto& [place, counter] : counters) {
    carried[place] = value_after(graph, counter, round, carried[place]);
  }
  std::vector<Value> arguments{graph.reshape(graph.list(DType::I64, {round}), {}),
                               graph.constant(Tensor::of_words({DType::Bool, {}}, {{1}}))};
  arguments.insert(arguments.end(), carried.begin(), carried.end());
  arguments.insert(arguments.end(), captured.begin(), captured.end());
  return arguments;
}

Counters counters_of(const Graph& graph, const WhileLoop& loop) {
  constexpr int64_t largest_step = 1 << 10;  // With it, no count of rounds overflows an i32.
  Counters counters;
  for (size_t place = 0; place < loop.carried.size(); ++place) {
    const Value& initial = loop.carried[place];
    const bool is_integer = initial.dtype() == DType::I32 || initial.dtype() == DType::I64;
    if (loop.is_unchanged[place] || !is_integer || initial.sizes().count() != 1) {
      continue;
    }
    const std::optional<Sizes> start = graph.sizes_in(initial);
    if (!start ||
        std::max(-start->front().least(), start->front().most()) > most_rounds * largest_step / 2) {
      continue;
    }
    // The value is a size that is not the round's, so that a sum with the round is no step.
    Probe probe(graph, loop);
    const Size value(Index(probe.graph().size_table().add_inner(
        "counter", {-most_rounds * largest_step / 2, most_rounds * largest_step / 2}, {})));
    const std::optional<Value> next = probe.result(1 + place, {{place, {value}}});
    const std::optional<Sizes> known =
        next && next->dtype() == initial.dtype() && next->sizes() == initial.sizes()
            ? probe.graph().sizes_in(*next)
            : std::nullopt;
    if (const Size step = known ? known->front() - value : value;
        step.is_fixed() && std::abs(step.fixed()) <= largest_step) {
      counters.emplace(place, Counter{start->front(), step.fixed()});
    }
  }
  return counters;
}

RoundsBound bound_by_condition(const Graph& graph, const WhileLoop& loop,
                               const Counters& counters) {
  if (!loop.condition) {
    return {};
  }
  const std::optional<bool> starts = truth_of(graph, *loop.condition);
  if (starts == false) {
    return {0};
  }
  Probe probe(graph, loop);
  const std::optional<Value> goes_on = probe.result(0, counters);
  if (!goes_on || goes_on->dtype() != DType::Bool || goes_on->sizes().count() != 1) {
    return {.is_exact = false};
  }
  const RoundsBound later =
      probe.rounds_while(probe.graph().reshape(*goes_on, {})({}), /*wanted=*/true);
  return {later.most ? std::optional(*later.most + 1) : std::nullopt,
          later.is_exact && starts.has_value()};
}

}  // namespace whet
