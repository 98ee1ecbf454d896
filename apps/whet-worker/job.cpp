#include "job.h"

#include <algorithm>
#include <bit>
#include <new>

#include "channel.h"

namespace whet::worker {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) {
    throw protocol::Malformed(otherwise);
  }
}

uint64_t within_memory(uint64_t bytes) {
  if (bytes > physical_memory()) {
    throw std::bad_alloc();
  }
  return bytes;
}

Operand operand_of(const protocol::Array& array, const Blobs& blobs, bool has_values) {
  require(array.kind == protocol::Array::Kind::Float
              ? array.element_bytes == 2 || array.element_bytes == 4
              : std::has_single_bit(array.element_bytes) && array.element_bytes <= sizeof(int64_t),
          "an array has an unknown element type");
  uint64_t bytes = array.element_bytes;
  for (const int64_t extent : array.shape) {
    require(extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes), "a shape is invalid");
  }
  Operand operand{.array = array, .bytes = within_memory(bytes)};
  if (has_values) {
    operand.values = blobs.data(array.values);
    require(operand.values.size() == bytes, "an array's data does not match its shape");
  }
  if (array.gaps != 0) {
    operand.gaps = blobs.data(array.gaps);
    require(operand.gaps.size() * array.element_bytes == bytes, "an array's gaps do not match it");
  }
  if (array.start != 0) {
    operand.start = blobs.data(array.start);
    require(operand.start.size() == bytes, "an array's start does not match its shape");
  }
  return operand;
}

}  // namespace

void Kernel::require_done(int status) const {
  if (status != static_cast<int>(Status::Done)) {
    fail(position, Fault::Cause::Wrong, "it returned the status " + std::to_string(status));
  }
}

std::vector<Bytes> LoadedJob::excerpts_of(const Bytes& workspace) const {
  std::vector<Bytes> parts;
  for (const auto& [offset, bytes] : excerpts) {
    const uint64_t start = std::min<uint64_t>(offset, workspace.size());
    parts.push_back(workspace.slice(workspace.view().substr(start, bytes)));
  }
  return parts;
}

LoadedJob load(const protocol::Job& job, const Blobs& blobs) {
  require(!job.programs.empty(), "a job has no program");
  LoadedJob loaded{.cold_bytes = job.cold_bytes, .excerpts = job.excerpts};
  for (const protocol::Array& input : job.inputs) {
    loaded.inputs.push_back(operand_of(input, blobs, true));
  }
  const bool checked = job.action == protocol::Job::Action::Trial;
  for (const protocol::Array& output : job.outputs) {
    loaded.outputs.push_back(operand_of(output, blobs, checked));
  }
  for (const protocol::Code& program : job.programs) {
    const LibraryCall& call = program.library_call;
    require(job.outputs.size() >= (call.has_sizes ? 1U : 0U) + (call.has_state ? 1U : 0U),
            "a library has no outputs for its sizes and state");
    loaded.kernels.push_back(
        {.position = static_cast<uint32_t>(loaded.kernels.size()),
         .code = &program,
         .constants = blobs.data(program.constants),
         .library_file = program.library == 0 ? nullptr : &blobs.library(program.library),
         .workspace_bytes = within_memory(program.workspace_bytes),
         .hang_us = job.longest_run_us,
         .inputs = job.inputs.size(),
         .outputs = job.outputs.size()});
  }
  return loaded;
}

}  // namespace whet::worker
