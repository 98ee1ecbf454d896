// A binary heap of 64-bit entries, with the largest first, and entries that rank elements.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Puts `entry` at `place`, or as far below it as it belongs.
static inline void sink(int64_t* heap, size_t count, size_t place, int64_t entry) {
  for (size_t child = 2 * place + 1; child < count; child = 2 * place + 1) {
    child += child + 1 < count && heap[child + 1] > heap[child];
    if (heap[child] <= entry) {
      break;
    }
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = entry;
}

static inline void make_heap(int64_t* heap, size_t count) {
  for (size_t place = count / 2; place-- > 0;) {
    sink(heap, count, place, heap[place]);
  }
}

/// Returns the largest, and leaves a heap of the others.
static inline int64_t take_largest(int64_t* heap, size_t count) {
  const int64_t largest = heap[0];
  sink(heap, count - 1, 0, heap[count - 1]);
  return largest;
}

/// The larger key has the larger merit, and among equal keys the lower index has.
static inline int64_t merit_of(int32_t key, size_t index) {
  return (int64_t)((uint64_t)key << 32 | ~(uint32_t)index);
}

static inline int32_t key_of(int64_t merit) {
  return (int32_t)(merit >> 32);
}

static inline int32_t index_of(int64_t merit) {
  return (int32_t)~merit;
}
