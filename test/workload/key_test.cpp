// Logs are keyed by these texts and hashes. They must never change.
#include "models.h"
#include "testing.h"
#include "whet/frontend/model.h"

namespace whet::testing {
namespace {

TEST_CASE("A text has the ranges of its run-time sizes, but not their names") {
  const auto key_for = [](const std::string& shape, const SizeBindings& sizes) {
    const std::string text = description(
        R"({"name": "x", "shape": )" + shape + "}",
        R"({"op": "dense", "name": "y", "inputs": ["x", {"shape": [16, 16], "seed": 1}]})");
    return extract_tasks(parse_model(text, {}, sizes)).at(0).key;
  };
  const WorkloadKey key = key_for(R"(["rows", 16])", {{{"rows", Interval{2, 8}}}});
  CHECK(key.text == R"(n0: 2..8
in0: f32[16*n0]
const0: f32[256]
stage0: f32[n0,16] = sum[16] mul(in0[16*i0 + r0], const0[16*i1 + r0])
)");
  CHECK(key.structure.hex() == "94ed183bab9e87051776d237652d9b92");
  CHECK(key_for(R"(["a", "b", 16])", {{{"a", Interval{1, 2}}, {"b", Interval{2, 4}}}}).text ==
        key.text);
}

TEST_CASE("Canonical texts and hashes are those that logs hold") {
  const WorkloadKey key = task_of(dense(12, 20, 36, false, "relu")).key;
  CHECK(key.text == R"(in0: f32[432]
const0: f32[720]
const1: f32[20]
const2: f32[1]
stage0: f32[12,20] = sum[36] mul(in0[36*i0 + r0], const0[36*i1 + r0])
stage1: f32[12,20] = max(add(stage0[20*i0 + i1], const1[i1]), const2[])
)");
  CHECK(key.structure.hex() == "6ed827acba70c3ab7f34fe1ca8a4cfb2");
  CHECK(key.anchor.hex() == "f6f6f061387fabcd70538ba5f391c8dd");
  CHECK(key.exact.hex() == "ccc9653cda0ecb896842aa8b8f35cc31");

  CHECK(task_of(description({.stride = 2, .quantized = true})).key.text == R"(const0: i8[1]
in0: i8[105]
const1: i8[135]
const2: i32[5]
const3: i32[5]
const4: i32[5]
const5: i32[1]
const6: i8[1]
const7: i8[1]
stage0: i32[3,4,5] = sum[3,3,3] mul(cast.i32(in0[2*i0 + r0 - 1 of 5, 2*i1 + r1 - 1 of 7, r2 of 3 else const0[]]), cast.i32(const1[27*i2 + 9*r0 + 3*r1 + r2]))
stage1: i8[12,5] = min(max(saturate.i8(add(rescale(add(stage0[5*i0 + i1], const2[i1]), const3[i1], const4[i1]), const5[])), const6[]), const7[])
)");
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
