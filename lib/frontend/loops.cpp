#include "loops.h"

#include <numeric>

#include "loop_bounds.h"
#include "whet/graph/control.h"
#include "whet/graph/operators.h"
#include "whet/support/error.h"

namespace whet {
namespace {

class LoopBuilder {
 public:
  LoopBuilder(Graph& graph, const WhileLoop& loop)
      : graph_(graph),
        loop_(loop),
        counters_(counters_of(graph, loop)),
        bound_(bound_by_condition(graph, loop, counters_)) {
    for (size_t place = 0; place < loop.carried.size(); ++place) {
      if (!loop.is_unchanged[place] && !counters_.contains(place)) {
        changing_.push_back(place);
      }
    }
  }

  std::vector<Value> build() {
    const Size count = most_rounds_of_loop();
    if (count == 0 && loop_.series == 0) {
      return loop_.carried;
    }
    Graph::Round start;
    for (const size_t place : changing_) {
      start.carried.push_back(loop_.carried[place]);
    }
    Size done = count;
    const Graph::Round end =
        bound_.is_exact
            ? graph_.repeat(count, start, std::bind_front(&LoopBuilder::one_round, this))
            : while_going(count, start, done);
    std::vector<Value> results = with_changes(end.carried);
    for (const auto& [place, counter] : counters_) {
      results[place] = value_after(graph_, counter, done, results[place]);
    }
    for (const Graph::Series& series : end.series) {
      results.push_back(
          apply(graph_, "slice", {{series.value}, {{"starts", Sizes{0}}, {"ends", Sizes{done}}}})
              .front());
    }
    return results;
  }

 private:
  Size most_rounds_of_loop() const {
    const std::optional<Sizes> stated =
        loop_.most_rounds ? graph_.sizes_in(*loop_.most_rounds) : std::nullopt;
    const bool is_stated = stated && stated->size() == 1 && stated->front().most() <= most_rounds;
    if (!bound_.most && !is_stated) {
      throw UserError(
          "the loop has no bound: neither a count nor a counter in its condition limits it to {} "
          "rounds\n  export it with a number of rounds that is a constant or a size",
          most_rounds);
    }
    if (is_stated && stated->front().most() <= 0) {
      return 0;
    }
    const Size limit = bound_.most.value_or(most_rounds);
    return loop_.most_rounds ? size_from(graph_, *loop_.most_rounds, limit, /*saturates=*/true)
                             : limit;
  }

  /// All the carried values, given those that change.
  std::vector<Value> with_changes(std::span<const Value> changed) const {
    std::vector<Value> all = loop_.carried;
    for (size_t i = 0; i < changing_.size(); ++i) {
      all[changing_[i]] = changed[i];
    }
    return all;
  }

  /// Where the bound is not exact, this hands on the condition too, as the last value.
  Graph::Round one_round(const Size& round, const Graph::Round& given) const {
    std::vector<size_t> wanted(loop_.series);
    std::iota(wanted.begin(), wanted.end(), 1 + loop_.carried.size());
    for (const size_t place : changing_) {
      wanted.push_back(1 + place);
    }
    if (!bound_.is_exact) {
      wanted.push_back(0);
    }
    Graph::Round next;
    for (const Value& result : loop_.body(
             graph_,
             arguments_in(graph_, round, with_changes(given.carried), counters_, loop_.captured),
             wanted)) {
      if (next.series.size() < loop_.series) {
        next.series.push_back({result});
      } else {
        next.carried.push_back(result);
      }
    }
    return next;
  }

  /// Each of `count` rounds runs the body only if the condition still holds. Sets how many did.
  Graph::Round while_going(const Size& count, Graph::Round start, Size& done) const {
    const auto as_flag = [&](const Value& condition) {
      truth_of(graph_, condition);  // Refuses what is no condition.
      return apply(graph_, "cast",
                   {{graph_.reshape(condition, {})}, {{"to", std::string("int32")}}})
          .front();
    };
    start.carried.insert(start.carried.end(), {as_flag(loop_.condition.value()),
                                               graph_.reshape(graph_.list(DType::I32, {0}), {})});
    const auto if_going = [&](const Size& round, const Graph::Round& given) {
      const auto run_body = [&](const Size& /*once*/, const Graph::Round& same) {
        Graph::Round next = one_round(round, same);
        next.carried.back() = as_flag(next.carried.back());
        next.carried.push_back(graph_.reshape(graph_.list(DType::I32, {round + 1}), {}));
        return next;
      };
      Graph::Round next = graph_.repeat(graph_.measure(given.carried[changing_.size()], {0, 1}),
                                        {given.carried}, run_body);
      for (auto& [value, is_backward] : next.series) {
        const Sizes shape = value.sizes();
        value = sole_row(graph_, value, {shape.begin() + 1, shape.end()},
                         [&](const Indices&) { return literal(value.dtype(), 0); });
      }
      return next;
    };
    const Graph::Round end = graph_.repeat(count, start, if_going);
    done = graph_.measure(end.carried.back(), {0, count.most()}, {count});
    return end;
  }

  Graph& graph_;
  const WhileLoop& loop_;
  Counters counters_;
  RoundsBound bound_;
  std::vector<size_t> changing_;  ///< The places of the values that the graph's loop carries.
};

}  // namespace

std::vector<Value> build_loop(Graph& graph, const WhileLoop& loop) {
  return LoopBuilder(graph, loop).build();
}

}  // namespace whet
