// A job, validated, with its programs loaded and its data looked up.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "blobs.h"
#include "library.h"
#include "pages.h"
#include "runtime.h"
#include "whet/measure/protocol.h"

namespace whet::worker {

/// Where the buffers of a run lie between their guard pages.
enum class Placement : uint8_t {
  Top,     ///< Flush against the upper guard.
  Bottom,  ///< Flush against the lower guard.
  Skewed,  ///< No better aligned than they have to be.
};

/// What buffers hold before a run. Each placement has its own, so that no unwritten element can
/// pass twice. The first makes NaNs.
inline char poison_of(Placement placement) {
  return std::array{unwritten_byte, '\x5a', '\xa5'}[static_cast<size_t>(placement)];
}

struct Operand {
  protocol::Array array;
  uint64_t bytes = 0;
  std::string_view values;  ///< For an output, the expected ones; empty outside a trial.
  std::string_view gaps;    ///< As protocol::Array has them; empty if there are none.
  std::string_view start;   ///< The same.
};

struct Kernel {
  uint32_t position = 0;  ///< In the job.
  const protocol::Code* code = nullptr;
  std::string_view constants;
  const MemoryFile* library_file = nullptr;
  uint64_t workspace_bytes = 0;
  double hang_us = 0;  ///< How long one run may take.
  size_t inputs = 0;
  size_t outputs = 0;
  // Where the processor's backend has loaded it: into pages with an entry, or as a library.
  std::optional<Pages> pages;
  EntryPoint entry = nullptr;
  std::optional<Library> library;

  /// Takes the buffers of an EntryPoint.
  int operator()(void* const* buffers) const {
    return library
               ? library->run(buffers, {buffers + inputs, outputs}, buffers[inputs + outputs + 1])
               : entry(buffers, &runtime);
  }
  /// Fails this kernel unless `status` is Done.
  void require_done(int status) const;
};

struct LoadedJob {
  std::vector<Kernel> kernels;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  uint64_t cold_bytes = 0;
  std::vector<Excerpt> excerpts;

  /// Each is cut short where the workspace ends.
  std::vector<Bytes> excerpts_of(const Bytes& workspace) const;
};

/// Throws Malformed. The result refers to both arguments.
LoadedJob load(const protocol::Job& job, const Blobs& blobs);

}  // namespace whet::worker
