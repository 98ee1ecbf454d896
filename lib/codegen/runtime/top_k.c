// The indices of each row's largest keys, the largest first, and among equal ones the earliest.
#include "heap.h"
#include "lanes.h"

struct Numbers {
  int64_t rows;
  int64_t length;
  int64_t count;  ///< At most the length.
};

/// The heap holds the best so far with their bits inverted, which puts the worst of them first.
static void select_row(const int32_t* keys, size_t length, size_t count, int32_t* indices,
                       int64_t* heap) {
  for (size_t i = 0; i < count; ++i) {
    heap[i] = ~merit_of(keys[i], i);
  }
  make_heap(heap, count);
  for (size_t start = count; start < length; start += lanes) {
    const size_t end = start + lanes < length ? start + lanes : length;
    if (end - start == lanes && !ANY(*(const Integers*)&keys[start] > key_of(~heap[0]))) {
      continue;
    }
    for (size_t i = start; i < end; ++i) {
      if (keys[i] > key_of(~heap[0])) {
        sink(heap, count, 0, ~merit_of(keys[i], i));
      }
    }
  }
  for (size_t left = count; left > 0; --left) {
    indices[left - 1] = index_of(~take_largest(heap, left));
  }
}

/// The scratch memory has an entry for each index of a row.
void top_k(const int32_t* keys, const struct Numbers* numbers, int32_t* indices, int64_t* scratch) {
  const size_t length = (size_t)numbers->length;
  const size_t count = (size_t)numbers->count;
  for (size_t row = 0; row < (size_t)numbers->rows && count > 0; ++row) {
    select_row(keys + (row * length), length, count, indices + (row * count), scratch);
  }
}
