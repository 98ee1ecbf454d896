#include "weight_store.h"

#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/rope.h"

namespace whet {
namespace {

constexpr int64_t most_bytes_in_memory = int64_t{32} << 20;
/// Less is not worth a file and a mapping.
constexpr int64_t smallest_stored = int64_t{256} << 10;

}  // namespace

void WeightStore::take_in(Kernel& kernel) {
  kernel.constants = kept(kernel.constants);
  for (Rope& table : kernel.tables) {
    table = kept(table);
  }
}

Rope WeightStore::kept(const Rope& bytes) {
  if (bytes.size() < smallest_stored) {
    return bytes;
  }
  const Hash hash = hash_of(bytes);
  const std::scoped_lock lock(mutex_);
  const auto [copy, is_new] = copies_.try_emplace(hash);
  if (is_new) {
    copy->second = stored(bytes);
  }
  return copy->second;
}

Rope WeightStore::stored(const Rope& bytes) {
  if (can_spill_ && bytes_in_memory_ + bytes.size() > most_bytes_in_memory) {
    try {
      return spilled(bytes, deadline_);
    } catch (const EnvironmentError& error) {
      log::warning("the weights stay in memory: {}", error.what());
      can_spill_ = false;
    }
  }
  bytes_in_memory_ += bytes.size();
  return bytes;
}

}  // namespace whet
