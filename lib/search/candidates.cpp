#include "candidates.h"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include "whet/codegen/codegen.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {

Hash fingerprint_of(const Kernel& kernel) {
  std::vector<int64_t> words;
  for (const auto& [type, constant] : kernel.function.values) {
    words.insert(words.end(), {static_cast<int64_t>(type.element), type.lanes});
    words.insert(words.end(), constant.begin(), constant.end());
  }
  ir::any_of(kernel.function.body, [&](const ir::Instruction& instruction) {
    const auto& [action, result] = instruction;
    words.insert(words.end(), {static_cast<int64_t>(action.index()), static_cast<int64_t>(result)});
    if (const auto* load = std::get_if<ir::Load>(&action)) {
      words.push_back(load->address.bytes);
    } else if (const auto* launch = std::get_if<ir::Launch>(&action)) {
      words.insert(words.end(), {launch->blocks, launch->threads});
    }
    return false;
  });
  return Hash::of(fmt::format("{} {}", fmt::join(words, " "), Hash::of(kernel.constants).hex()));
}

Kernels lower_all(const Task& task, std::span<const Proposal> proposals, const Target& target,
                  size_t largest) {
  Kernels kernels(proposals.size());
  tbb::parallel_for(size_t{0}, proposals.size(), [&](size_t i) {
    try {
      kernels[i] = lower(proposals[i].schedule, task.constants, target, {}, largest);
    } catch (const UserError& error) {
      log::detail("{}: a candidate was dropped: {}", task.name, error.what());
    }
  });
  return kernels;
}

std::vector<std::optional<Program>> compile_all(Kernels kernels, const Target& target) {
  // The largest go first, so that no thread is left with a long one at the end.
  std::vector<size_t> order;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (kernels[i]) {
      order.push_back(i);
    }
  }
  std::ranges::sort(order, std::greater(),
                    [&](size_t i) { return kernels[i]->function.values.size(); });
  std::vector<std::optional<Program>> programs(kernels.size());
  std::atomic<size_t> taken = 0;
  const auto compile_next = [&](size_t /*turn*/) {
    const size_t i = order[taken++];
    programs[i] = compile_program(module_of(std::move(*kernels[i])), target);
  };
  tbb::parallel_for(size_t{0}, order.size(), compile_next, tbb::simple_partitioner());
  return programs;
}

}  // namespace whet
