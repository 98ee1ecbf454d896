// The instructions that touch memory. Each access must be aligned to its whole size.
#include <cstring>

#include "warp.h"

namespace whet::emulator {
namespace {

SharedMemory::Thread thread_of(const Warp& warp, int lane) {
  return warp.first_thread + lane;
}

uint64_t address_of(Warp& warp, const Instruction& instruction, size_t operand, int lane,
                    uint64_t bytes) {
  const uint64_t address = warp[instruction.slot(operand)][lane] + instruction.offsets[operand];
  if (address % bytes != 0) {
    throw Violation("an access of " + std::to_string(bytes) + " bytes is misaligned");
  }
  return address;
}

void load_or_store(Warp& warp, const Instruction& instruction, Mask mask) {
  const bool stores = instruction.opcode == Opcode::St;
  const std::vector<Slot>& values = instruction.operands.at(stores ? 1 : 0);
  const Type type = instruction.types.at(0);
  const size_t size = type.bits / 8;
  const size_t bytes = size * values.size();
  const bool says_shared = instruction.has("shared");
  const bool says_global = instruction.has("global");
  for_each_lane(mask, [&](int lane) {
    const uint64_t address = address_of(warp, instruction, stores ? 0 : 1, lane, bytes);
    char* data = nullptr;
    if (says_shared || (!says_global && address < local_start)) {
      data = stores ? warp.shared->write(address, bytes, thread_of(warp, lane))
                    : warp.shared->read(address, bytes, thread_of(warp, lane));
    } else if (says_global || address >= global_start) {
      data = warp.global->at(address, bytes);
    } else {
      data = within(warp.local[lane], local_start, address, bytes, "local memory");
    }
    for (const Slot slot : values) {
      uint64_t& value = warp[slot][lane];
      if (stores) {
        std::memcpy(data, &value, size);
      } else {
        std::memcpy(&value, data, size);
        value = as_type(value, type);
      }
      data += size;
    }
  });
}

void copy(Warp& warp, const Instruction& instruction, Mask mask) {
  const bool commits = instruction.has("commit_group");
  const bool waits = instruction.has("wait_group");
  for_each_lane(mask, [&](int lane) {
    if (commits) {
      warp.shared->commit_copies(thread_of(warp, lane));
    } else if (waits) {
      warp.shared->await_copies(thread_of(warp, lane), warp[instruction.slot(0)][lane]);
    } else {
      const uint64_t bytes = warp[instruction.slot(2)][lane];
      const char* source = warp.global->at(address_of(warp, instruction, 1, lane, bytes), bytes);
      warp.shared->start_copy(address_of(warp, instruction, 0, lane, bytes),
                              {source, static_cast<size_t>(bytes)}, thread_of(warp, lane));
    }
  });
}

/// Threads 8m to 8m + 7 name the rows of matrix m. Each four neighbouring threads get a row of
/// each.
void load_matrices(Warp& warp, const Instruction& instruction) {
  constexpr int rows = 8;
  constexpr uint64_t row_bytes = 16;
  const std::vector<Slot>& results = instruction.operands.at(0);
  std::vector<const char*> data(rows * results.size());
  for (int lane = 0; lane < std::ssize(data); ++lane) {
    data[lane] = warp.shared->read(address_of(warp, instruction, 1, lane, row_bytes), row_bytes,
                                   SharedMemory::several);
  }
  for (size_t matrix = 0; matrix < results.size(); ++matrix) {
    for (size_t lane = 0; lane < warp_size; ++lane) {
      std::memcpy(&warp[results[matrix]][lane],
                  data[(matrix * rows) + (lane / 4)] + (4 * (lane % 4)), 4);
    }
  }
}

}  // namespace

void execute_access(Warp& warp, const Instruction& instruction, Mask mask) {
  switch (instruction.opcode) {
    case Opcode::Cp: copy(warp, instruction, mask); break;
    case Opcode::Ldmatrix: load_matrices(warp, instruction); break;
    default: load_or_store(warp, instruction, mask);
  }
}

}  // namespace whet::emulator
