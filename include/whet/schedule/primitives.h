// The steps that traces are made of; docs/traces.md describes each for users. None changes what a
// schedule computes. An illegal step throws UserError with the reason, and spoils the schedule.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "whet/schedule/schedule.h"

namespace whet::primitives {

using Name = std::string_view;
using Names = std::span<const std::string>;

/// `inner` gets `factor` iterations, which need not divide the extent.
void split(Schedule& schedule, Name stage, Name loop, int64_t factor, Name outer, Name inner);
void fuse(Schedule& schedule, Name stage, Name outer, Name inner, Name fused);
/// The named loops take the places that they hold between them, in the given order.
void reorder(Schedule& schedule, Name stage, Names loops);

void unroll(Schedule& schedule, Name stage, Name loop);
void vectorize(Schedule& schedule, Name stage, Name loop);
void parallel(Schedule& schedule, Name stage, Name loop);
/// Runs the loop's last tile at full size, and tests each point, in place of a smaller copy.
void pad(Schedule& schedule, Name stage, Name loop);
/// Gives the iterations that read padding their own copies of the body.
void partition(Schedule& schedule, Name stage, Name loop);

void rfactor(Schedule& schedule, Name stage, Name loop);
void decompose_reduction(Schedule& schedule, Name stage, Name loop);
void cache_write(Schedule& schedule, Name stage, Name loop);

/// Spreads over each iteration the fetching of the weights that the next one reads.
void prefetch(Schedule& schedule, Name stage, Name loop);
/// The same for the inputs and the output, where the next iteration's follow on from this one's.
void stream(Schedule& schedule, Name stage, Name loop);

/// Leaves out the iterations of a short reduction loop whose common factor is 0.
void skip_zeros(Schedule& schedule, Name stage, Name loop);
inline constexpr int64_t longest_skipping_loop = 64;

/// Adds the stage "STAGE.TENSOR", which copies what `stage` reads of `tensor`: padded, and in the
/// type that its intrinsic takes. Constants are converted when the model is compiled.
void cache_read(Schedule& schedule, Name stage, Name tensor);
/// Gives a cache an innermost dimension for each of the named loops of its reader.
void transform_layout(Schedule& schedule, Name cache, Names loops);

/// Computes, in each iteration of the host's loop, only the part of `stage` that is read there.
void compute_at(Schedule& schedule, Name stage, Name host, Name loop);
/// Computes a stage where it is read; "epilogue", if there is one, where the anchor is stored.
void compute_inline(Schedule& schedule, Name stage);

/// The vector loops become the instruction's lanes, and `group` its reduction.
void tensorize(Schedule& schedule, Name stage, Name group, Name intrinsic);

/// Gives each iteration of a loop a block of a GPU's threads, or a thread of that block. A
/// reduction's threads combine their results at the end.
void bind(Schedule& schedule, Name stage, Name loop, Loop::Kind kind);
/// Adds the stage "STAGE.TENSOR". At the top of each iteration of `loop`, it copies into shared
/// memory what all the block's threads read of `tensor` there, as a matrix over the reader's loops.
void cache_shared(Schedule& schedule, Name stage, Name tensor, Name loop, Names rows,
                  Names columns);
/// Leaves a gap after each row of a shared cache, so that its columns spread over the banks.
void pad_rows(Schedule& schedule, Name cache, int64_t elements);
/// Fills the shared caches of a loop `stages` - 1 iterations ahead of their use.
void pipeline(Schedule& schedule, Name stage, Name loop, int64_t stages);

/// Computes a 3x3 window's sums by Winograd's algorithm, `tile` x `tile` results at once. The stage
/// is left with the products, between the new stages "STAGE.input" and "STAGE.output".
void winograd(Schedule& schedule, Name stage, int64_t tile);

/// Whether the stage's term is a product that the instruction can compute.
bool matches(const Schedule& schedule, const Nest& nest, const Intrinsic& intrinsic);

/// Throws UserError unless the schedule keeps the rules that steps can break in combination.
void check(const Schedule& schedule);

}  // namespace whet::primitives
