// Non-maximum suppression: for each image and class, the indices of the boxes that are kept, the
// best first, and then -1.
#include "heap.h"
#include "lanes.h"

struct Numbers {
  int64_t images;
  int64_t classes;
  int64_t boxes;
  int64_t most_kept;
  int64_t takes_equal_score;
  int64_t drops_equal_overlap;
};

struct Box {
  float top;
  float left;
  float bottom;
  float right;
};

/// Boxes that are kept, one in each lane. Lanes that have none yet overlap nothing.
struct Block {
  Floats top;
  Floats left;
  Floats bottom;
  Floats right;
  Floats area;
};

struct Rule {
  float most_overlap;
  float least_score;
  bool takes_equal_score;
  bool drops_equal_overlap;
};

static inline Floats where(Integers mask, Floats chosen, Floats otherwise) {
  return (Floats)((mask & (Integers)chosen) | (~mask & (Integers)otherwise));
}

/// The length that two intervals share, which is not positive if they are apart.
static inline Floats shared_length(Floats starts, Floats ends, float start, float end) {
  const Floats zeros = {};
  return where(ends < end, ends, zeros + end) - where(starts > start, starts, zeros + start);
}

static inline bool is_covered(const struct Box* box, float area, const struct Block* block,
                              const struct Rule* rule) {
  const Floats height = shared_length(block->top, block->bottom, box->top, box->bottom);
  const Floats width = shared_length(block->left, block->right, box->left, box->right);
  const Floats shared = height * width;
  const Floats joint = block->area + area - shared;
  const Floats overlap =
      where((height > 0) & (width > 0) & (joint > 0), shared / joint, (Floats){});
  return rule->drops_equal_overlap ? ANY(overlap >= rule->most_overlap)
                                   : ANY(overlap > rule->most_overlap);
}

/// Integers in the order of the floats, with both zeros as one.
static int32_t key_of_score(float score) {
  int32_t bits = 0;
  __builtin_memcpy(&bits, &score, sizeof(bits));
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

/// Returns how many there are.
static size_t gather_candidates(const float* scores, size_t boxes, const struct Rule* rule,
                                int64_t* heap) {
  size_t count = 0;
  for (size_t start = 0; start < boxes; start += lanes) {
    const size_t end = start + lanes < boxes ? start + lanes : boxes;
    if (end - start == lanes && !ANY(*(const Floats*)&scores[start] >= rule->least_score)) {
      continue;
    }
    for (size_t i = start; i < end; ++i) {
      heap[count] = merit_of(key_of_score(scores[i]), i);
      count +=
          rule->takes_equal_score ? scores[i] >= rule->least_score : scores[i] > rule->least_score;
    }
  }
  make_heap(heap, count);
  return count;
}

static void keep(const struct Box* box, float area, struct Block* blocks, size_t place) {
  struct Block* block = &blocks[place / lanes];
  const size_t lane = place % lanes;
  if (lane == 0) {
    block->top = block->left = block->bottom = block->right = block->area = (Floats){};
  }
  block->top[lane] = box->top;
  block->left[lane] = box->left;
  block->bottom[lane] = box->bottom;
  block->right[lane] = box->right;
  block->area[lane] = area;
}

static void choose(const struct Box* boxes, int64_t* heap, size_t candidates, size_t most_kept,
                   const struct Rule* rule, struct Block* blocks, int32_t* kept) {
  size_t count = 0;
  for (; candidates > 0 && count < most_kept; --candidates) {
    const int32_t index = index_of(take_largest(heap, candidates));
    const struct Box* box = &boxes[index];
    const float area = (box->bottom - box->top) * (box->right - box->left);
    bool is_dropped = false;
    for (size_t block = 0; block * lanes < count && !is_dropped; ++block) {
      is_dropped = is_covered(box, area, &blocks[block], rule);
    }
    if (!is_dropped) {
      keep(box, area, blocks, count);
      kept[count++] = index;
    }
  }
  for (; count < most_kept; ++count) {
    kept[count] = -1;
  }
}

/// The scratch memory has an entry for each box, and then blocks for all that may be kept.
void suppress(const struct Box* boxes, const float* scores, const float* most_overlap,
              const float* least_score, const struct Numbers* numbers, int32_t* kept,
              int64_t* scratch) {
  const size_t count = (size_t)numbers->boxes;
  const size_t most_kept = (size_t)numbers->most_kept;
  const struct Rule rule = {*most_overlap, *least_score, numbers->takes_equal_score != 0,
                            numbers->drops_equal_overlap != 0};
  for (size_t image = 0; image < (size_t)numbers->images; ++image, boxes += count) {
    for (size_t kind = 0; kind < (size_t)numbers->classes; ++kind) {
      const size_t candidates = gather_candidates(scores, count, &rule, scratch);
      choose(boxes, scratch, candidates, most_kept, &rule, (struct Block*)(scratch + count), kept);
      scores += count;
      kept += most_kept;
    }
  }
}
