// What the recurrent layers share. Their calls start with an input of steps x batch x features,
// its weights and the hidden state's, each with the rows of one gate after another.
#pragma once

#include "whet/graph/operators.h"

namespace whet {

/// The places of the inputs that all have, and of those that only an LSTM has.
namespace recurrent {
enum Input : uint8_t {
  Sequence,
  Weights,
  Recurrence,
  Bias,
  Hidden,
  Lengths,
  Cell,
  RecurrentBias = Cell,  ///< Of a GRU.
  Peepholes,
  Projection,
  ProjectionBias,
  Gains,
};
}  // namespace recurrent

/// An LSTM's gates, in the order of their rows.
enum class Gate : uint8_t { Input, Forget, Cell, Output };
inline constexpr int64_t lstm_gates = 4;

/// Checks the shapes, and returns the number of units.
int64_t units_of(const Call& call, int64_t gates);

/// The call's input of that place, or else zeros, as batch x `width`.
Value initial_state(Graph& graph, const Call& call, size_t place, int64_t width);

/// Takes a step's row of the series, and the states before it. Returns those after it, the hidden
/// one first.
using RecurrentStep =
    std::function<std::vector<Value>(const Value& row, std::span<const Value> states)>;

/// The hidden states of all steps, and then each state after the last.
std::vector<Value> recur(Graph& graph, const Call& call, const Value& series,
                         const std::vector<Value>& states, const RecurrentStep& step);

/// Bit-exact with TFLite's LSTM of 8-bit activations and a 16-bit cell.
std::vector<Value> integer_lstm(Graph& graph, const Call& call, const Definition& define);

}  // namespace whet
