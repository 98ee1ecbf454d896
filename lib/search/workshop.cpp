#include "workshop.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include <tbb/parallel_for.h>

#include "whet/lower/hash.h"
#include "whet/lower/lead.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/rope.h"
#include "whet/target/capabilities.h"

namespace whet {
namespace {

/// Tells when different traces have led to the same code.
Hash fingerprint_of(const Kernel& kernel) {
  std::string hashes = ir::hash_of(kernel.function).hex() + hash_of(kernel.constants).hex();
  for (const Rope& table : kernel.tables) {
    hashes += hash_of(table).hex();
  }
  return Hash::of(hashes);
}

}  // namespace

Program Workshop::make_default(const Proposal& proposal, const Deadline& deadline) {
  const Clock::time_point begun = Clock::now();
  Kernel kernel = lower_one(proposal.schedule, largest_function, deadline);
  take_note(to_string(proposal.trace), kernel);
  fingerprints_.insert(fingerprint_of(kernel));
  lowering_time_ = Clock::now() - begun;
  return compile(std::move(kernel), deadline);
}

Programs Workshop::make_new(std::span<const Proposal> proposals, size_t most_values,
                            const std::function<bool(const Census&)>& is_promising,
                            const Deadline& deadline) {
  Kernels kernels = lower_all(proposals, most_values, deadline);
  for (size_t i = 0; i < kernels.size(); ++i) {
    std::optional<Kernel>& kernel = kernels[i];
    if (!kernel) {
      continue;
    }
    const std::optional<Census>& census = take_note(to_string(proposals[i].trace), *kernel).census;
    if ((census && !is_promising(*census)) ||
        !fingerprints_.insert(fingerprint_of(*kernel)).second) {
      kernel.reset();
    }
  }
  return compile_all(std::move(kernels), deadline);
}

Programs Workshop::make_again(std::span<const Proposal> proposals, const Deadline& deadline) {
  return compile_all(lower_all(proposals, largest_function, deadline), deadline);
}

std::optional<Program> Workshop::make_from_log(const Trace& trace, const Deadline& deadline) {
  try {
    const Schedule schedule = replay(trace, assignment_.task.workload);
    return compile(lower_one(schedule, largest_function, deadline), deadline);
  } catch (const UserError&) {
    return std::nullopt;
  }
}

const Workshop::Measure& Workshop::measure_of(const std::string& trace, const Deadline& deadline) {
  const Hash key = Hash::of(trace);
  if (!measures_.contains(key)) {
    try {
      const Schedule schedule = replay(parse_trace(trace), assignment_.task.workload);
      take_note(trace, lower_one(schedule, largest_function, deadline));
    } catch (const UserError&) {
      measures_[key] = {};  // It came from the log, and the final race will say what is wrong.
    }
  }
  return measures_.at(key);
}

const Workshop::Measure& Workshop::take_note(const std::string& trace, const Kernel& kernel) {
  return measures_[Hash::of(trace)] = {
             kernel.function.values.size(),
             census_of(kernel.function, resources_of(compiler_.target()),
                       assignment_.task.sizes.at(assignment_.task.typical_run))};
}

Kernel Workshop::lower_one(const Schedule& schedule, size_t most_values,
                           const Deadline& deadline) const {
  deadline.enforce();
  return lower(schedule, assignment_.task.constants, compiler_.target(), assignment_.interface,
               most_values, deadline);
}

Workshop::Kernels Workshop::lower_all(std::span<const Proposal> proposals, size_t most_values,
                                      const Deadline& deadline) const {
  Kernels kernels(proposals.size());
  tbb::parallel_for(size_t{0}, proposals.size(), [&](size_t i) {
    try {
      kernels[i] = lower_one(proposals[i].schedule, most_values, deadline);
    } catch (const UserError& error) {
      log::detail("{}: a candidate was dropped: {}", assignment_.task.name, error.what());
    }
  });
  return kernels;
}

Program Workshop::compile(Kernel kernel, const Deadline& deadline) {
  const bool overlaps = capabilities_of(compiler_.target()).has_little_memory;
  const std::vector<int64_t> leads =
      overlaps ? ir::leads_of(kernel.function) : std::vector<int64_t>();
  Program program = compiler_.compile(module_of(std::move(kernel)), deadline);
  program.lead_bytes = std::reduce(leads.begin(), leads.end());
  return program;
}

Programs Workshop::compile_all(Kernels kernels, const Deadline& deadline) {
  // The largest go first, so that no thread is left with a long one at the end.
  std::vector<size_t> order;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (kernels[i]) {
      order.push_back(i);
    }
  }
  std::ranges::sort(order, std::greater(),
                    [&](size_t i) { return kernels[i]->function.values.size(); });
  Programs programs(kernels.size());
  std::atomic<size_t> taken = 0;
  const auto compile_next = [&](size_t /*turn*/) {
    const size_t i = order[taken++];
    programs[i] = compile(std::move(*kernels[i]), deadline);
  };
  tbb::parallel_for(size_t{0}, order.size(), compile_next, tbb::simple_partitioner());
  return programs;
}

}  // namespace whet
