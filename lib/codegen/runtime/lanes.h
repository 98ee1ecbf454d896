// Vectors, which LLVM splits or takes apart as a processor needs. They may lie anywhere that their
// elements may.
#pragma once

#include <stdint.h>

enum { lanes = 8 };

typedef float Floats [[gnu::vector_size(lanes * sizeof(float)), gnu::aligned(4), gnu::may_alias]];
typedef int32_t Integers
    [[gnu::vector_size(lanes * sizeof(int32_t)), gnu::aligned(4), gnu::may_alias]];

/// `mask` is the result of a comparison.
#define ANY(mask) (__builtin_reduce_or(mask) != 0)
