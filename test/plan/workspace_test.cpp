#include "whet/plan/workspace.h"

#include "testing.h"
#include "whet/lower/lower.h"
#include "whet/support/random.h"

namespace whet::testing {
namespace {

TEST_CASE("Tensors that are alive together never overlap") {
  Random random(0);
  for (int round = 0; round < 50; ++round) {
    std::vector<Lifetime> lifetimes(20);
    for (Lifetime& each : lifetimes) {
      each.bytes = random.between(1, 1000);
      each.first = random.below(20);
      each.last = each.first + random.below(5);
    }
    const Workspace packed = pack_workspace(lifetimes);
    bool sound = true;
    for (size_t i = 0; i < lifetimes.size(); ++i) {
      const int64_t end = packed.offsets[i] + lifetimes[i].bytes;
      sound = sound && packed.offsets[i] % buffer_alignment == 0 && end <= packed.bytes;
      for (size_t j = 0; j < i; ++j) {
        sound = sound && (lifetimes[i].last < lifetimes[j].first ||
                          lifetimes[j].last < lifetimes[i].first || end <= packed.offsets[j] ||
                          packed.offsets[j] + lifetimes[j].bytes <= packed.offsets[i]);
      }
    }
    CHECK(sound);
  }
}

TEST_CASE("An output starts no nearer below an input that dies than its lead") {
  const std::vector<Lifetime> chain{{1000, 0, 1}, {1000, 1, 2}, {1000, 2, 3}};
  CHECK(pack_workspace(chain).bytes == 2048);
  const Workspace packed = pack_workspace(chain, {{{1, 0}, 100}, {{2, 1}, 0}});
  CHECK(packed.offsets == std::vector<int64_t>{128, 0, 0});
  CHECK(packed.bytes == 1152);
}

}  // namespace
}  // namespace whet::testing
