// Blocks run one after another, and their warps in turns from barrier to barrier. The threads of a
// warp that branch apart go on as separate paths, the hindmost first, and join where they meet.
#include "launch.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "warp.h"

namespace whet::emulator {
namespace {

/// What registers hold before they are written.
constexpr uint64_t poison = 0x7fa5'7fa5'7fa5'7fa5;

class Scheduler {
 public:
  Scheduler(const Function& function, Warp warp, int threads)
      : function_(function), warp_(std::move(warp)), all_(~Mask{0} >> (warp_size - threads)) {}

  void begin_block(uint32_t block) {
    warp_[Function::block_number].fill(block);
    paths_ = {{0, all_}};
  }

  /// Runs until the warp has passed a barrier, and returns its place; or until the warp ends.
  std::optional<size_t> run() {
    while (!paths_.empty()) {
      const auto next = std::ranges::find_if(paths_, [&](const auto& path) {
        return path.second == all_ || function_.code[path.first].opcode < Opcode::Bar;
      });
      if (next == paths_.end()) {
        throw Violation("only some threads of a warp reach '" +
                        function_.code[paths_.begin()->first].text + "'");
      }
      size_t place = next->first;
      const Mask mask = next->second;
      paths_.erase(next);
      // A whole warp has no other path to look out for.
      while (mask == all_ && function_.code[place].opcode != Opcode::Bar &&
             is_straight(function_.code[place])) {
        execute(function_.code[place++], mask);
      }
      const Instruction& instruction = function_.code[place];
      if (instruction.opcode == Opcode::Bar) {
        paths_[place + 1] = mask;
        return place;
      }
      step(place, mask);
    }
    return std::nullopt;
  }

 private:
  static bool is_straight(const Instruction& instruction) {
    return instruction.opcode != Opcode::Bra && instruction.opcode != Opcode::Ret;
  }

  Mask enabled(const Instruction& instruction, Mask mask) {
    if (instruction.predicate == Function::always) {
      return mask;
    }
    Mask set = 0;
    for_each_lane(mask, [&](int lane) { set |= (warp_[instruction.predicate][lane] & 1) << lane; });
    return instruction.is_negated ? mask & ~set : set;
  }

  void step(size_t place, Mask mask) {
    const Instruction& instruction = function_.code[place];
    Mask leaving = 0;
    if (is_straight(instruction)) {
      execute(instruction, mask);
    } else {
      leaving = enabled(instruction, mask);
    }
    if (leaving != 0 && instruction.opcode == Opcode::Bra) {
      paths_[instruction.target] |= leaving;
    }
    if (leaving != mask) {
      paths_[place + 1] |= mask & ~leaving;
    }
  }

  void execute(const Instruction& instruction, Mask mask) {
    mask = enabled(instruction, mask);
    try {
      if (instruction.opcode >= Opcode::Ldmatrix && mask != ~Mask{0}) {
        throw Violation("a warp lacks threads");
      }
      if (instruction.opcode <= Opcode::Selp) {
        execute_arithmetic(warp_, instruction, mask);
      } else if (instruction.opcode == Opcode::Shfl || instruction.opcode == Opcode::Mma) {
        execute_collective(warp_, instruction, mask);
      } else {
        execute_access(warp_, instruction, mask);
      }
    } catch (const std::exception& error) {
      throw Violation(error.what() + (", at '" + instruction.text + "'"));
    }
  }

  const Function& function_;
  Warp warp_;
  Mask all_;
  std::map<size_t, Mask> paths_;  ///< The threads that are at each instruction.
};

Warp new_warp(const Function& function, int first_thread, std::span<const uint64_t> arguments) {
  Warp warp{std::vector<Register>(function.slots), first_thread,
            std::vector(warp_size, std::string(function.local_bytes, '\xff'))};
  for (Register& each : warp.registers) {
    each.fill(poison);
  }
  for (const auto& [slot, value] : function.constants) {
    warp[slot].fill(value);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    warp[function.parameters[i]].fill(arguments[i]);
  }
  std::iota(warp[Function::thread_number].begin(), warp[Function::thread_number].end(),
            first_thread);
  return warp;
}

void run_block(std::span<Scheduler> warps, SharedMemory& shared) {
  for (;; shared.pass_barrier()) {
    const std::optional<size_t> barrier = warps.front().run();
    for (Scheduler& warp : warps.subspan(1)) {
      if (warp.run() != barrier) {
        throw Violation("only some warps of a block reach a barrier");
      }
    }
    if (!barrier) {
      return;
    }
  }
}

}  // namespace

void launch(const Function& function, Geometry geometry, std::span<const uint64_t> arguments,
            GlobalMemory& memory) {
  SharedMemory shared(geometry.shared_bytes, geometry.threads);
  std::vector<Scheduler> warps;
  const auto threads = static_cast<int>(geometry.threads);
  for (int first = 0; first < threads; first += warp_size) {
    Warp warp = new_warp(function, first, arguments);
    warp.global = &memory;
    warp.shared = &shared;
    warps.emplace_back(function, std::move(warp), std::min(threads - first, warp_size));
  }
  for (uint32_t block = 0; block < geometry.blocks; ++block) {
    shared.begin_block();
    for (Scheduler& warp : warps) {
      warp.begin_block(block);
    }
    try {
      run_block(warps, shared);
    } catch (const Violation& violation) {
      throw Violation("in block " + std::to_string(block) + ", " + violation.what());
    }
  }
}

}  // namespace whet::emulator
