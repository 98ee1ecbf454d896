// Sequences that are shorter than the tensor that holds them.
#include "operands.h"
#include "testing.h"

namespace whet::testing {
namespace {

/// Three steps of two sequences.
Given steps() {
  return floats({3, 2, 1}, {1, 10, 2, 20, 4, 40});
}

Given lengths(Word first, Word second) {
  return {Tensor::of_words({DType::I64, {2}}, std::vector{first, second})};
}

Given filled(const Shape& shape, const std::vector<float>& values) {
  return {.tensor = Tensor::of_floats(shape, values), .constant = true};
}

/// By a recurrent layer that adds its input to its state.
Numbers running_sums(const Given& counts, bool backward) {
  const Given one = filled({1, 1}, {1});
  return numbers_in(result_of(
      "rnn", {steps(), one, one, filled({1}, {0}), filled({2, 1}, {0, 0}), counts},
      {.attributes = {{"gate_activation", std::string("none")}, {"backward", backward}}}));
}

TEST_CASE("A recurrent layer takes only a sequence's own steps, in either direction") {
  CHECK(running_sums(lengths(2, 3), false) == Numbers{1, 10, 3, 30, 0, 70});
  CHECK(running_sums(lengths(2, 3), true) == Numbers{3, 70, 2, 60, 0, 40});
  CHECK(running_sums(lengths(0, 1), true) == Numbers{0, 10, 0, 0, 0, 0});
}

TEST_CASE("Reversing a sequence leaves what is past its end") {
  CHECK(numbers_in(result_of("reverse_sequence", {steps(), lengths(2, 3)})) ==
        Numbers{2, 40, 1, 20, 4, 10});
}

TEST_CASE("A length that no sequence can have is refused") {
  // The last would be 2 if it were cut to 32 bits.
  const Word length = GENERATE(Word{-1}, Word{4}, (Word{1} << 32) + 2);
  CHECK_THROWS_AS(running_sums(lengths(3, length), false), UserError);
  CHECK_THROWS_AS(result_of("reverse_sequence", {steps(), lengths(3, length)}), UserError);
}

}  // namespace
}  // namespace whet::testing
