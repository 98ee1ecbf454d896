// The reference for the routine of this name.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "routines/routines.h"

namespace whet::routines {
namespace {

/// A pixel along one side, and its share in a sample.
struct Share {
  int64_t pixel = 0;
  double weight = 0;
};

using Sample = std::array<Share, 2>;

/// Those along one side of a bin. Where each lies is worked out in float32, since it counts for
/// nothing from one pixel outside the image on.
std::vector<Sample> samples_of(float start, float length, int64_t bin, int64_t bins, int64_t pixels,
                               int64_t wanted) {
  const float share = length / static_cast<float>(bins);
  const int64_t count = wanted > 0 ? wanted : static_cast<int64_t>(std::ceil(share));
  // A compiler may fuse a product with the sum that it goes into, unless it has to store it.
  const volatile float before = static_cast<float>(bin) * share;
  std::vector<Sample> samples(std::max<int64_t>(count, 0));
  for (int64_t i = 0; i < count; ++i) {
    const float place =
        start + before + ((static_cast<float>(i) + 0.5F) * share / static_cast<float>(count));
    if (place >= -1 && place <= static_cast<float>(pixels)) {
      const double inside = std::clamp<double>(place, 0, static_cast<double>(pixels - 1));
      const auto low = static_cast<int64_t>(inside);
      const double beyond = inside - static_cast<double>(low);
      samples[i] = {{{low, 1 - beyond}, {std::min(low + 1, pixels - 1), beyond}}};
    } else {
      samples[i] = {{{-1}, {-1}}};
    }
  }
  return samples;
}

/// `pixel` takes a row and a column.
double pooled(std::span<const Sample> down, std::span<const Sample> across, bool takes_largest,
              const std::function<double(int64_t, int64_t)>& pixel) {
  if (down.empty() || across.empty()) {
    return 0;
  }
  double sum = 0;
  double largest = -std::numeric_limits<double>::infinity();
  for (const Share& row : down | std::views::join) {
    for (const Share& column : across | std::views::join) {
      const bool is_outside = row.pixel < 0 || column.pixel < 0;
      const double term =
          is_outside ? 0 : row.weight * column.weight * pixel(row.pixel, column.pixel);
      sum += term;
      largest = std::max(largest, term);
    }
  }
  return takes_largest ? largest : sum / static_cast<double>(down.size() * across.size());
}

Tensor roi_align_of(const RoutineArguments& arguments) {
  std::array<int64_t, 9> numbers{};
  std::ranges::copy(arguments.numbers, numbers.begin());
  const auto [images, height, width, channels, regions, bins_down, bins_across, samples,
              takes_largest] = numbers;
  std::vector<float> result;
  for (int64_t region = 0; region < regions; ++region) {
    const auto side = [&](int64_t which) {
      return float_of(arguments.inputs[1].word((4 * region) + which));
    };
    const Word owner = arguments.inputs[2].word(region);
    const int64_t image = owner >= 0 && owner < images ? owner : 0;
    for (int64_t bin = 0; bin < bins_down * bins_across; ++bin) {
      const auto down = samples_of(side(1), side(3), bin / bins_across, bins_down, height, samples);
      const auto across =
          samples_of(side(0), side(2), bin % bins_across, bins_across, width, samples);
      for (int64_t channel = 0; channel < channels; ++channel) {
        const auto pixel = [&](int64_t row, int64_t column) {
          return arguments.inputs[0].number(
              (((((image * height) + row) * width) + column) * channels) + channel);
        };
        result.push_back(static_cast<float>(pooled(down, across, takes_largest != 0, pixel)));
      }
    }
  }
  return Tensor::of_floats(arguments.output.shape, result);
}

}  // namespace

const Routine roi_align{"roi_align", roi_align_of};

}  // namespace whet::routines
