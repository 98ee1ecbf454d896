#pragma once

#include <cstdint>
#include <span>

#include "memory.h"
#include "ptx.h"

namespace whet::emulator {

struct Geometry {
  uint32_t blocks = 1;
  uint32_t threads = 1;
  uint32_t shared_bytes = 0;
};

/// Runs a kernel to its end. Throws Violation, naming the block and the instruction.
void launch(const Function& function, Geometry geometry, std::span<const uint64_t> arguments,
            GlobalMemory& memory);

}  // namespace whet::emulator
