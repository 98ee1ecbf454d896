// Decisions that give up speed for memory.
#pragma once

#include <array>
#include <cstdint>

#include "whet/schedule/trace.h"

namespace whet {

/// Each saves what those before it do.
enum class Thrift : uint8_t {
  None,
  Weights,  ///< They are stored no larger than the model has them.
  Strips,   ///< Copies of inputs are made piece by piece.
  Tiles,    ///< The pieces are smaller than a row, where they can be.
  Copies,   ///< There are none.
  Code,     ///< Loops are hardly unrolled.
};

inline constexpr std::array thrifts{Thrift::None,  Thrift::Weights, Thrift::Strips,
                                    Thrift::Tiles, Thrift::Copies,  Thrift::Code};

/// The decisions, with those changed that are less thrifty.
Decisions made_thrifty(Decisions decisions, Thrift thrift);

inline bool is_thrifty(const Decisions& decisions, Thrift thrift) {
  return made_thrifty(decisions, thrift) == decisions;
}

}  // namespace whet
