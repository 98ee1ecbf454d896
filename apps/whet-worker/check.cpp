#include "check.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include <sys/mman.h>

#include "channel.h"
#include "compare.h"
#include "supervisor.h"

namespace whet::worker {
namespace {

class GuardedBuffer : public Bytes::Owner {
 public:
  /// With `content`, it is read-only. Without, it holds poison.
  GuardedBuffer(std::string name, uint64_t bytes, size_t alignment,
                std::optional<std::string_view> content = {})
      : name_(std::move(name)),
        pages_(bytes + alignment, Pages::Kind::Huge),
        bytes_(bytes),
        alignment_(alignment),
        content_(content) {}

  char* data() const { return pages_.data() + offset_; }
  std::string_view view() const { return {data(), bytes_}; }
  Region region() const { return {name_, data(), bytes_}; }

  void place(Placement placement) {
    switch (placement) {
      case Placement::Top: offset_ = (pages_.size() - bytes_) / alignment_ * alignment_; break;
      case Placement::Bottom: offset_ = 0; break;
      case Placement::Skewed: offset_ = alignment_; break;
    }
    poison_ = poison_of(placement);
    if (content_) {
      pages_.allow(PROT_READ | PROT_WRITE);
      std::fill(pages_.data(), data(), poison_);
      std::fill(std::ranges::copy(*content_, data()).out, pages_.data() + pages_.size(), poison_);
      pages_.allow(PROT_READ);
    } else {
      std::memset(pages_.data(), poison_, pages_.size());
    }
  }

  /// Describes a write into the slack between the buffer and its guards, if there was one.
  std::optional<std::string> stray_write() const {
    const std::string_view all(pages_.data(), pages_.size());
    size_t position = all.substr(0, offset_).find_first_not_of(poison_);
    if (position == std::string_view::npos) {
      position = all.find_first_not_of(poison_, offset_ + bytes_);
    }
    if (position == std::string_view::npos) {
      return std::nullopt;
    }
    return "it wrote to byte " + std::to_string(&all[position] - data()) + " of " + name_ +
           ", whose size is " + std::to_string(bytes_);
  }

 private:
  std::string name_;
  Pages pages_;
  size_t bytes_;
  size_t alignment_;
  std::optional<std::string_view> content_;
  size_t offset_ = 0;
  char poison_ = 0;
};

Bytes content_of(GuardedBuffer buffer) {
  const auto owner = std::make_shared<GuardedBuffer>(std::move(buffer));
  return {owner, owner->view()};
}

/// In the order that an EntryPoint takes.
std::vector<GuardedBuffer> buffers_for(const LoadedJob& job, const Kernel& kernel) {
  std::vector<GuardedBuffer> buffers;
  for (size_t i = 0; const Operand& input : job.inputs) {
    buffers.emplace_back("input " + std::to_string(i++), input.bytes, input.array.element_bytes,
                         input.values);
  }
  for (size_t i = 0; const Operand& output : job.outputs) {
    buffers.emplace_back("output " + std::to_string(i++), output.bytes, output.array.element_bytes);
  }
  buffers.emplace_back("the constants", kernel.constants.size(), cache_line, kernel.constants);
  buffers.emplace_back("the workspace", kernel.workspace_bytes, cache_line);
  return buffers;
}

/// Describes a write into an output's gaps, if there was one.
std::optional<std::string> write_into_gaps(const Operand& output, std::string_view got,
                                           char poison) {
  const size_t size = output.array.element_bytes;
  for (size_t i = 0; i < output.gaps.size(); ++i) {
    if (output.gaps[i] != 0 &&
        got.substr(i * size, size).find_first_not_of(poison) != std::string_view::npos) {
      return "it wrote to element " + std::to_string(i) +
             " of its output, which is another tensor's";
    }
  }
  return std::nullopt;
}

struct Outcome {
  int status = 0;
  double us = 0;
};

Outcome run_once(const LoadedJob& job, const Kernel& kernel, std::vector<GuardedBuffer>& buffers,
                 Placement placement) {
  std::vector<void*> pointers;
  std::vector<Region> regions;
  for (GuardedBuffer& buffer : buffers) {
    buffer.place(placement);
    pointers.push_back(buffer.data());
    regions.push_back(buffer.region());
  }
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    std::ranges::copy(job.outputs[i].start, buffers[job.inputs.size() + i].data());
  }
  const Watch watch(kernel.position, kernel.hang_us, regions);
  const Stopwatch stopwatch;
  const Outcome outcome{kernel(pointers.data()), stopwatch.elapsed_us()};
  if (!threads_compute_as_usual(kernel.library.has_value())) {
    fail(kernel.position, Fault::Cause::Wrong, "it left a thread in another floating-point mode");
  }
  for (const GuardedBuffer& buffer : buffers) {
    if (const auto stray = buffer.stray_write()) {
      fail(kernel.position, Fault::Cause::Wrong, *stray);
    }
  }
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    const std::string_view got = buffers[job.inputs.size() + i].view();
    if (const auto stray = write_into_gaps(job.outputs[i], got, poison_of(placement))) {
      fail(kernel.position, Fault::Cause::Wrong, *stray);
    }
  }
  return outcome;
}

}  // namespace

protocol::Outputs run_guarded(const LoadedJob& job, const Kernel& kernel, Placement placement) {
  std::vector<GuardedBuffer> buffers = buffers_for(job, kernel);
  protocol::Outputs outputs{.status = run_once(job, kernel, buffers, placement).status};
  for (size_t i = 0; i < job.outputs.size(); ++i) {
    outputs.values.push_back(content_of(std::move(buffers[job.inputs.size() + i])));
  }
  outputs.workspace_bytes = kernel.workspace_bytes;
  outputs.excerpts = job.excerpts_of(content_of(std::move(buffers.back())));
  return outputs;
}

void check(const LoadedJob& job, const Kernel& kernel) {
  std::vector<GuardedBuffer> buffers = buffers_for(job, kernel);
  const auto check_at = [&](Placement placement) {
    const Outcome outcome = run_once(job, kernel, buffers, placement);
    kernel.require_done(outcome.status);
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      require_expected(job, kernel, i, buffers[job.inputs.size() + i].view());
    }
    return outcome.us;
  };
  const double quickest_us = std::min({check_at(Placement::Top), check_at(Placement::Bottom)});
  // An assumed alignment would be the code generator's fault and not one schedule's, so the kernels
  // that are cheap to run a third time are enough to show it.
  constexpr double cheap_us = 2000;
  if (quickest_us < cheap_us) {
    check_at(Placement::Skewed);
  }
}

}  // namespace whet::worker
