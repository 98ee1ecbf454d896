// A job, validated, with its programs loaded and its data looked up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pages.h"
#include "runtime.h"
#include "whet/measure/protocol.h"

namespace whet::worker {

using Blobs = std::unordered_map<protocol::BlobId, std::string>;

struct Operand {
  protocol::Array array;
  uint64_t bytes = 0;
  std::string_view values;  ///< For an output, the expected ones; empty outside a trial.
};

struct Kernel {
  uint32_t position = 0;  ///< In the job.
  const protocol::Code* code = nullptr;
  std::string_view constants;
  uint64_t workspace_bytes = 0;
  double hang_us = 0;  ///< How long one run may take.
  // Where the processor's backend has loaded it.
  std::optional<Pages> pages;
  EntryPoint entry = nullptr;

  int operator()(void* const* buffers) const { return entry(buffers, &runtime); }
  /// Fails this kernel unless `status` is Done.
  void require_done(int status) const;
};

struct LoadedJob {
  std::vector<Kernel> kernels;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  uint64_t cold_bytes = 0;
};

/// Throws Malformed. The result refers to both arguments.
LoadedJob load(const protocol::Job& job, const Blobs& blobs);

}  // namespace whet::worker
