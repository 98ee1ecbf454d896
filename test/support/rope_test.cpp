#include "whet/support/rope.h"

#include "testing.h"
#include "whet/support/deadline.h"
#include "whet/support/random.h"

namespace whet {
namespace {

/// Its last piece is longer than a chunk.
Rope long_rope() {
  Random random(0);
  std::string noise(size_t{9} << 20, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random.bits()); });
  Rope rope("abc");
  rope.pad(8);
  rope.append(Bytes(std::move(noise)));
  return rope;
}

TEST_CASE("A rope is its pieces end to end, however they are cut") {
  const Rope rope = long_rope();
  const std::string whole = rope.joined();
  CHECK(whole.starts_with(std::string("abc\0\0\0\0\0", 8)));
  CHECK(std::ssize(whole) == rope.size());
  CHECK(hash_of(rope) == Hash::of(whole));
  CHECK(hash_of(Rope()) == Hash::of(""));

  std::string chunks;
  for_each_chunk(rope, [&](std::string_view chunk) { chunks += chunk; });
  CHECK(Hash::of(chunks) == Hash::of(whole));
}

TEST_CASE("Spilled bytes are the same, also after they are paged out") {
  const Rope rope = long_rope();
  const Rope copy = spilled(rope);
  CHECK(hash_of(copy) == hash_of(rope));
  CHECK(Hash::of(copy.joined()) == hash_of(rope));
  CHECK(spilled(Rope()).empty());
}

TEST_CASE("Zeros have the size asked for, whether or not that is a number of chunks") {
  for (const int64_t size : {0, 1, 4 << 20, (9 << 20) + 1}) {
    CHECK(Hash::of(zero_bytes(size, {})) == Hash::of(std::string(size, '\0')));
  }
}

TEST_CASE("Large data is neither spilled nor zeroed past a deadline") {
  const Deadline passed(Clock::now(), Seconds(0));
  CHECK_THROWS_AS(spilled(long_rope(), passed), OutOfTime);
  CHECK_THROWS_AS(zero_bytes(int64_t{1} << 30, passed), OutOfTime);
}

TEST_CASE("A loop of short rounds notices a deadline soon") {
  const Deadline passed(Clock::now(), Seconds(0));
  const auto loop = [](const Deadline& deadline) {
    for (int64_t round = 1; round < 100'000; ++round) {
      deadline.enforce_in_round(round);
    }
  };
  CHECK_THROWS_AS(loop(passed), OutOfTime);
  CHECK_NOTHROW(loop(Deadline()));
}

TEST_CASE("A deadline passes, unless there is none") {
  const Deadline in_an_hour(Clock::now(), Seconds(3600));
  CHECK_NOTHROW(in_an_hour.enforce());
  CHECK_THROWS_AS(in_an_hour.earlier_by(Seconds(3600)).enforce(), OutOfTime);
  CHECK_FALSE(Deadline().earlier_by(Seconds::max()).has_passed());
}

}  // namespace
}  // namespace whet
