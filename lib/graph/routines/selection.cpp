// References for the routines that choose among elements, written to be plainly right.
#include <algorithm>
#include <numeric>

#include "routines/routines.h"
#include "whet/support/arithmetic.h"

namespace whet::routines {
namespace {

/// The indices of a row's elements, the largest first, and equal ones in their order.
std::vector<Word> best_first(std::vector<Word> indices, const Tensor& row) {
  std::ranges::stable_sort(indices, std::greater(), [&](Word index) { return row.number(index); });
  return indices;
}

Tensor top_k_of(const RoutineArguments& arguments) {
  const int64_t rows = arguments.numbers[0];
  const int64_t length = arguments.numbers[1];
  const int64_t count = arguments.numbers[2];
  std::vector<Word> all(length);
  std::iota(all.begin(), all.end(), 0);
  std::vector<Word> indices;
  for (int64_t row = 0; row < rows; ++row) {
    const std::vector<Word> order =
        best_first(all, arguments.inputs[0].part(row * length, {length}));
    indices.insert(indices.end(), order.begin(), order.begin() + count);
  }
  return Tensor::of_words(arguments.output, indices);
}

Tensor nonzero_of(const RoutineArguments& arguments) {
  const Tensor& flags = arguments.inputs[0];
  std::vector<Word> result{0};
  for (int64_t index = 0; index < flags.size(); ++index) {
    if (flags.word(index) != 0) {
      result.push_back(index);
    }
  }
  result.front() = std::ssize(result) - 1;
  result.resize(flags.size() + 1);
  return Tensor::of_words(arguments.output, result);
}

constexpr int64_t sides = 4;

/// Intersection over union, of two boxes with their least coordinates first.
float overlap_of(const Tensor& boxes, Word kept, Word candidate) {
  const auto side = [&](Word box, int64_t which) {
    return float_of(boxes.word((box * sides) + which));
  };
  const auto area = [&](Word box) {
    return (side(box, 2) - side(box, 0)) * (side(box, 3) - side(box, 1));
  };
  const auto shared_length = [&](int64_t axis) {
    return std::min(side(candidate, axis + 2), side(kept, axis + 2)) -
           std::max(side(candidate, axis), side(kept, axis));
  };
  // A compiler may fuse a product with the sum that it goes into, unless it has to store it.
  const volatile float shared = shared_length(0) * shared_length(1);
  const volatile float kept_area = area(kept);
  const volatile float candidate_area = area(candidate);
  const float joint = kept_area + candidate_area - shared;
  return shared_length(0) > 0 && shared_length(1) > 0 && joint > 0 ? shared / joint : 0;
}

std::vector<Word> kept_among(const Tensor& boxes, const Tensor& scores,
                             const RoutineArguments& arguments) {
  const int64_t most_kept = arguments.numbers[3];
  const bool takes_equal_score = arguments.numbers[4] != 0;
  const bool drops_equal_overlap = arguments.numbers[5] != 0;
  const double most_overlap = arguments.inputs[2].number(0);
  const double least_score = arguments.inputs[3].number(0);
  std::vector<Word> candidates;
  for (Word box = 0; box < scores.size(); ++box) {
    if (scores.number(box) > least_score ||
        (takes_equal_score && scores.number(box) == least_score)) {
      candidates.push_back(box);
    }
  }
  std::vector<Word> kept;
  for (const Word candidate : best_first(candidates, scores)) {
    const auto covers = [&](Word other) {
      const float overlap = overlap_of(boxes, other, candidate);
      return overlap > most_overlap || (drops_equal_overlap && overlap == most_overlap);
    };
    if (std::ssize(kept) < most_kept && std::ranges::none_of(kept, covers)) {
      kept.push_back(candidate);
    }
  }
  kept.resize(most_kept, -1);
  return kept;
}

Tensor suppress_of(const RoutineArguments& arguments) {
  const int64_t images = arguments.numbers[0];
  const int64_t classes = arguments.numbers[1];
  const int64_t count = arguments.numbers[2];
  std::vector<Word> kept;
  for (int64_t row = 0; row < images * classes; ++row) {
    const Tensor boxes = arguments.inputs[0].part(row / classes * count * sides, {count, sides});
    std::ranges::copy(kept_among(boxes, arguments.inputs[1].part(row * count, {count}), arguments),
                      std::back_inserter(kept));
  }
  return Tensor::of_words(arguments.output, kept);
}

constexpr int64_t bytes_of_entry = 8;

}  // namespace

const Routine top_k{"top_k", top_k_of};
const Routine nonzero{"nonzero", nonzero_of};
const Routine suppress{"suppress", suppress_of};

int64_t scratch_of_top_k(int64_t count) {
  return count * bytes_of_entry;
}

int64_t scratch_of_suppress(int64_t boxes, int64_t most_kept) {
  constexpr int64_t boxes_in_block = 8;
  constexpr int64_t bytes_of_kept_box = (sides + 1) * sizeof(float);
  return (boxes * bytes_of_entry) + (round_up(most_kept, boxes_in_block) * bytes_of_kept_box);
}

}  // namespace whet::routines
