// Pools regions of images, which have their channels last, into grids of one size. Each bin of a
// grid takes the mean or the largest of some bilinear samples.
#include <stddef.h>

#include "lanes.h"

struct Numbers {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t regions;
  int64_t bins_down;
  int64_t bins_across;
  int64_t samples;  ///< Along each side of a bin. With 0, one for each pixel that it covers.
  int64_t takes_largest;
};

/// In pixels. Nothing here is a NaN, or too large for an integer.
struct Region {
  float left;
  float top;
  float width;
  float height;
};

/// One side of a bin.
struct Span {
  float start;
  float length;
  int32_t samples;
  int32_t pixels;  ///< Of the image.
};

/// The two pixels that a sample lies between, along one side.
struct Pair {
  size_t pixels[2];
  float weights[2];
};

static struct Span span_of(float start, float length, int64_t bin, int64_t bins, int64_t pixels,
                           int64_t samples) {
  const float share = length / (float)(int32_t)bins;
  const int32_t covered = (int32_t)share + ((float)(int32_t)share < share);
  return (struct Span){start + ((float)(int32_t)bin * share), share,
                       samples > 0 ? (int32_t)samples : covered, (int32_t)pixels};
}

/// False if the sample is more than a pixel outside.
static bool locate(const struct Span* span, int32_t sample, struct Pair* pair) {
  float place = span->start + (((float)sample + 0.5F) * span->length / (float)span->samples);
  if (place < -1 || place > (float)span->pixels) {
    return false;
  }
  const int32_t last = span->pixels - 1;
  place = place < 0 ? 0 : place < (float)last ? place : (float)last;
  const int32_t low = (int32_t)place;
  const float beyond = place - (float)low;
  *pair = (struct Pair){{(size_t)low, (size_t)(low < last ? low + 1 : low)}, {1 - beyond, beyond}};
  return true;
}

static void add_scaled(float* sums, const float* pixel, float weight, size_t channels) {
  size_t channel = 0;
  for (; channel + lanes <= channels; channel += lanes) {
    *(Floats*)&sums[channel] += *(const Floats*)&pixel[channel] * weight;
  }
  for (; channel < channels; ++channel) {
    sums[channel] += pixel[channel] * weight;
  }
}

/// A null `pixel` is all zeros.
static void raise_to_scaled(float* largest, const float* pixel, float weight, size_t channels) {
  for (size_t channel = 0; channel < channels; ++channel) {
    const float value = pixel == NULL ? 0 : pixel[channel] * weight;
    largest[channel] = value > largest[channel] ? value : largest[channel];
  }
}

static void pool_bin(const float* image, const struct Span* down, const struct Span* across,
                     const struct Numbers* numbers, float* bin) {
  const size_t channels = (size_t)numbers->channels;
  const bool is_empty = down->samples <= 0 || across->samples <= 0;
  const bool takes_largest = numbers->takes_largest != 0 && !is_empty;
  const float share = is_empty ? 0 : 1 / ((float)down->samples * (float)across->samples);
  for (size_t channel = 0; channel < channels; ++channel) {
    bin[channel] = takes_largest ? -__builtin_inff() : 0;
  }
  bool has_outsider = false;
  for (int32_t y = 0; y < down->samples; ++y) {
    struct Pair rows;
    const bool is_inside = locate(down, y, &rows);
    has_outsider |= !is_inside;
    for (int32_t x = 0; is_inside && x < across->samples; ++x) {
      struct Pair columns;
      if (!locate(across, x, &columns)) {
        has_outsider = true;
        continue;
      }
      for (size_t corner = 0; corner < 4; ++corner) {
        const size_t place =
            (rows.pixels[corner / 2] * (size_t)across->pixels) + columns.pixels[corner % 2];
        const float weight = rows.weights[corner / 2] * columns.weights[corner % 2];
        if (takes_largest) {
          raise_to_scaled(bin, image + (place * channels), weight, channels);
        } else {
          add_scaled(bin, image + (place * channels), weight * share, channels);
        }
      }
    }
  }
  if (takes_largest && has_outsider) {
    raise_to_scaled(bin, NULL, 0, channels);
  }
}

/// `owners` has the image of each region. One that is outside is taken as the first.
void roi_align(const float* images, const struct Region* regions, const int32_t* owners,
               const struct Numbers* numbers, float* bins, [[maybe_unused]] void* scratch) {
  const size_t channels = (size_t)numbers->channels;
  const size_t image_size = (size_t)numbers->height * (size_t)numbers->width * channels;
  for (size_t i = 0; i < (size_t)numbers->regions; ++i) {
    const struct Region* region = &regions[i];
    const size_t owner = owners[i] >= 0 && owners[i] < numbers->images ? (size_t)owners[i] : 0;
    for (int64_t y = 0; y < numbers->bins_down; ++y) {
      const struct Span down = span_of(region->top, region->height, y, numbers->bins_down,
                                       numbers->height, numbers->samples);
      for (int64_t x = 0; x < numbers->bins_across; ++x, bins += channels) {
        const struct Span across = span_of(region->left, region->width, x, numbers->bins_across,
                                           numbers->width, numbers->samples);
        pool_bin(images + (owner * image_size), &down, &across, numbers, bins);
      }
    }
  }
}
