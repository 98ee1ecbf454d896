// Logs are keyed by these texts and hashes. They must never change.
#include "models.h"
#include "testing.h"

namespace whet::testing {
namespace {

TEST_CASE("Canonical texts and hashes are those that logs hold", "[R5]") {
  const WorkloadKey key = task_of(dense(12, 20, 36, false, "relu")).key;
  CHECK(key.text == "GOLD");
  CHECK(key.structure.hex() == "GOLD");
  CHECK(key.anchor.hex() == "GOLD");
  CHECK(key.exact.hex() == "GOLD");

  CHECK(task_of(description({.stride = 2, .quantized = true})).key.text == "GOLD");
}

TEST_CASE("Each equality sees what it should") {
  const Convolution plain{.quantized = true};
  const WorkloadKey key = task_of(description(plain)).key;

  Convolution retrained = plain;
  retrained.weights = R"("seed": 7)";
  retrained.zero_point = 11;
  const WorkloadKey other_values = task_of(description(retrained)).key;
  CHECK(other_values.structure == key.structure);
  CHECK(other_values.exact != key.exact);

  const WorkloadKey linear = task_of(dense(4, 8, 16)).key;
  const WorkloadKey rectified = task_of(dense(4, 8, 16, false, "relu")).key;
  CHECK(linear.structure != rectified.structure);
  CHECK(linear.anchor == rectified.anchor);
  CHECK(linear.anchor != task_of(dense(4, 8, 17)).key.anchor);
}

TEST_CASE("Shapes that differ only in how they are folded are one workload") {
  CHECK(task_of(unary("relu", {2, 1, 3, 4})).key.text == task_of(unary("relu", {24})).key.text);
  CHECK(task_of(description({.channels = 16, .filters = 8, .window = 1})).key.text ==
        task_of(dense(35, 8, 16)).key.text);
}

}  // namespace
}  // namespace whet::testing
