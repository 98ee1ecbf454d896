#include "../../lib/lower/builder.h"

#include "testing.h"

namespace whet::ir {
namespace {

using testing::contains;

struct Bench {
  Builder builder{1, 1000};
  Value zero = builder.scalar(DType::I32, 0);
  Value one_lane = builder.load({DType::I32, 1}, {0, 0, zero, 1});
  Value four_lanes = builder.load({DType::I32, 4}, {0, 0, zero, 4});
  Value eight_lanes = builder.load({DType::I32, 8}, {0, 0, zero, 8});
};

TEST_CASE_METHOD(Bench, "An operation that is folded away still has its widest operand's lanes") {
  const Value zeros = builder.broadcast(zero, 4);
  CHECK(builder.type_of(builder.compute(Op::Add, {zeros, one_lane})).lanes == 4);
  const Value yes = builder.scalar(DType::Bool, 1);
  CHECK(builder.type_of(builder.compute(Op::Select, {yes, one_lane, four_lanes})).lanes == 4);
}

TEST_CASE_METHOD(Bench, "A slip in types, lanes or scopes is an internal error") {
  const Value real = builder.scalar(DType::F32, 0);
  CHECK_THROWS_AS(builder.compute(Op::Add, {one_lane, real}), InternalError);
  CHECK_THROWS_AS(builder.compute(Op::Select, {zero, one_lane, one_lane}), InternalError);
  CHECK_THROWS_AS(builder.compute(Op::Add, {four_lanes, eight_lanes}), InternalError);
  CHECK_THROWS_AS(builder.shuffle({zero}, {0, 1}), InternalError);
  CHECK_THROWS_AS(builder.shuffle({four_lanes, eight_lanes}, {0}), InternalError);
  CHECK_THROWS_AS(builder.store({0, 0, zero, 8}, four_lanes), InternalError);
  CHECK_THROWS_AS(builder.load({DType::I32, 8}, {0, 0, four_lanes, 8}), InternalError);
  CHECK_THROWS_AS(builder.load({DType::I32, 1}, {builder.signature().arguments(), 0, zero, 1}),
                  InternalError);
  CHECK_THROWS_AS(builder.when(one_lane, [] {}), InternalError);

  Value inner{};
  builder.when(builder.compute(Op::Less, {one_lane, zero}),
               [&] { inner = builder.load({DType::I32, 1}, {0, 4, zero, 1}); });
  CHECK_THROWS_WITH(builder.compute(Op::Add, {inner, one_lane}), contains("outside the block"));
}

}  // namespace
}  // namespace whet::ir
