// The text and the hash of the loop IR, on a function that has every kind of instruction.
#include <functional>
#include <set>

#include "testing.h"
#include "whet/lower/hash.h"
#include "whet/lower/print.h"

namespace whet::ir {
namespace {

/// The function, and the names of its values. It is not meant to run.
struct Sample {
  Function function{.signature = {.inputs = 2, .tables = 1}};

  Value define(DType element, int lanes = 1, std::vector<Word> constant = {}) {
    function.values.push_back({{element, lanes}, std::move(constant)});
    return static_cast<Value>(function.values.size() - 1);
  }

  Value zero = define(DType::I32, 1, {0});
  Value nine = define(DType::I32, 1, {9});
  Value halves = define(DType::F32, 4, std::vector(4, word_of(0.5F)));
  Value mask = define(DType::Bool, 4, {1, 1, 1, 0});
  Value keys = define(DType::U8, 8, {1, 2, 3, 5, 8, 13, 21, 34});
  Value loaded = define(DType::F32, 4);
  Value product = define(DType::F32, 4);
  Value shuffled = define(DType::F32, 8);
  Value found = define(DType::U8, 8);
  Value counter = define(DType::I32);
  Value sum = define(DType::I32, 2);
  Value first_sum = define(DType::I32, 2, {0, 0});
  Value next_sum = define(DType::I32, 2);
  Value is_small = define(DType::Bool);
  Value member = define(DType::I32);
  Value team_size = define(DType::I32);
  Value block = define(DType::I32);
  Value thread = define(DType::I32);
  Value fragment = define(DType::I8, 16);
  Value theirs = define(DType::I32);

  Sample() {
    const Signature& arguments = function.signature;
    const Address row{shared_memory, 0, thread, 16, std::nullopt, 16};
    function.body = {
        {Load{{1, 64, nine, 4, mask}}, loaded},
        {Compute{Op::Mul, {loaded, halves}}, product},
        {Shuffle{{loaded, product}, {0, 1, 2, 3, 7, 6, Shuffle::any, 0}}, shuffled},
        {LookUp{{arguments.table(0), 0, zero}, keys, true}, found},
        {Loop{zero,
              nine,
              mask,
              {{sum, first_sum, next_sum}},
              {{Prefetch{{arguments.constants(), -8, counter}}},
               {Dot{&find_intrinsic("udot"), sum, found, keys}, next_sum}}},
         counter},
        {Compute{Op::Less, {counter, nine}}, is_small},
        {If{is_small, {{Fail{is_small}}}}},
        {Parallel{3, member, team_size, {{Store{{arguments.output(), 0, member, 3}, halves}}}}},
        {Launch{5,
                32,
                512,
                block,
                thread,
                {{Copy{row, {arguments.workspace(), 0, block, 16}, DType::I8}},
                 {Commit{}},
                 {Barrier{1}},
                 {LoadFragment{row}, fragment},
                 {Exchange{thread, 2}, theirs}}}}};
  }

  Definition& definition(Value value) { return function.values[static_cast<size_t>(value)]; }

  /// The first action of a kind.
  template <typename Action>
  Action& the() {
    const Action* first = nullptr;
    any_of(function.body, [&](const Instruction& instruction) {
      first = std::get_if<Action>(&instruction.action);
      return first != nullptr;
    });
    return const_cast<Action&>(*first);
  }
};

TEST_CASE_METHOD(Sample, "Every kind of instruction has a text") {
  std::set<size_t> kinds;
  any_of(function.body, [&](const Instruction& instruction) {
    kinds.insert(instruction.action.index());
    return false;
  });
  CHECK(kinds.size() == std::variant_size_v<decltype(Instruction::action)>);
  CHECK(to_string(function) == R"($0 = u8x8(1, 2, 3, 5, 8, 13, 21, 34)
kernel(in0, in1, output, constants, workspace, table0) {
  %0: f32x4 = load (in1 + 64)[i32(9)] mask boolx4(true, true, true, false)
  %1: f32x4 = mul %0, 0.5
  %2: f32x8 = shuffle %0, %1 [0..4, 7, 6, _, 0]
  %3: u8x8 = look_up $0 in constant table0[i32(0)]
  for %4: i32 in 0..9 where boolx4(true, true, true, false) {
    %5: i32x2 = carried from 0
    prefetch (constants - 8)[%4]
    %6: i32x2 = dot udot %5, %3, $0
    next %5 = %6
  }
  %7: bool = less %4, i32(9)
  if %7 {
    fail if %7
  }
  parallel on 3 threads {
    %8: i32 = thread
    %9: i32 = team_size
    store f32x4(0.5) to output[%8] count 3
  }
  launch 5 blocks of 32 threads with 512 shared bytes {
    %10: i32 = block
    %11: i32 = thread
    copy i8 workspace[%10] count 16 to shared[%11] count 16 align 16
    commit
    barrier pending 1
    %12: i8x16 = load_fragment shared[%11] count 16 align 16
    %13: i32 = exchange %11 distance 2
  }
}
)");
}

TEST_CASE_METHOD(Sample, "A change to any field changes both the hash and the text") {
  const auto set_halves = [&](Word word) { definition(halves).constant.assign(4, word); };
  const std::vector<std::function<void()>> changes{
      [] {},
      [&] { function.signature.inputs = 3; },
      [&] { function.signature.tables = 2; },
      [&] { definition(product).type.element = DType::I32; },
      [&] { definition(product).type.lanes = 8; },
      [&] { definition(nine).type.element = DType::I64; },
      [&] { definition(keys).constant[7] = 35; },
      [&] { set_halves(word_of(0.5F) + 1); },
      [&] { set_halves(word_of(0.0F)); },
      [&] { set_halves(word_of(-0.0F)); },
      [&] { set_halves(0x7fc00000); },  // Two NaNs.
      [&] { set_halves(0x7fc00001); },
      [&] { std::swap(function.body[0].result, function.body[1].result); },
      [&] { std::swap(function.body[2], function.body[3]); },
      [&] { the<Load>().address.argument = 0; },
      [&] { the<Load>().address.bytes = -64; },
      [&] { the<Load>().address.index = zero; },
      [&] { the<Load>().address.count = 2; },
      [&] { the<Load>().address.mask.reset(); },
      [&] { the<Load>().address.mask = zero; },
      [&] { the<Load>().address.alignment = 16; },
      [&] { function.body[0].action = LoadFragment{the<Load>().address}; },
      [&] { the<Compute>().op = Op::Div; },
      [&] { the<Compute>().operands = {halves, loaded}; },
      [&] { the<Shuffle>().sources[1] = loaded; },
      [&] { the<Shuffle>().picks[2] = Shuffle::any; },
      [&] { the<LookUp>().table.bytes = 256; },
      [&] { the<LookUp>().keys = loaded; },
      [&] { the<LookUp>().is_constant = false; },
      [&] { the<Loop>().begin = nine; },
      [&] { the<Loop>().end = zero; },
      [&] { the<Loop>().wanted.reset(); },
      [&] { the<Loop>().carried[0].current = theirs; },
      [&] { the<Loop>().carried[0].initial = found; },
      [&] { the<Loop>().carried[0].next = sum; },
      [&] { the<Prefetch>().address.bytes = 0; },
      [&] { the<Dot>().intrinsic = &find_intrinsic("sdot"); },
      [&] { the<Dot>().sum = first_sum; },
      [&] { the<Dot>().left = keys; },
      [&] { the<Dot>().right = found; },
      [&] { the<If>().condition = mask; },
      [&] { the<Fail>().condition = mask; },
      [&] {
        // The same instructions in the same order, but one has left its block.
        const Block inside = std::exchange(the<If>().body, {});
        function.body.insert(function.body.end() - 2, inside[0]);
      },
      [&] { the<Parallel>().threads = 4; },
      [&] { the<Parallel>().thread = theirs; },
      [&] { the<Parallel>().team_size = member; },
      [&] { the<Store>().address.count = 4; },
      [&] { the<Store>().value = product; },
      [&] { the<Launch>().blocks = 6; },
      [&] { the<Launch>().threads = 64; },
      [&] { the<Launch>().shared_bytes = 0; },
      [&] { the<Launch>().block = member; },
      [&] { the<Launch>().thread = member; },
      [&] { the<Launch>().body[1].action = Barrier{}; },
      [&] { the<Copy>().to.bytes = 16; },
      [&] { the<Copy>().from.bytes = 16; },
      [&] { the<Copy>().element = DType::U8; },
      [&] { the<Barrier>().pending = 0; },
      [&] { the<LoadFragment>().row.index = block; },
      [&] { the<Exchange>().value = block; },
      [&] { the<Exchange>().distance = 4; },
  };
  std::set<Hash> hashes;
  std::set<std::string> texts;
  for (size_t number = 0; number < changes.size(); ++number) {
    function = Sample().function;
    changes[number]();
    CAPTURE(number);
    CHECK(hashes.insert(hash_of(function)).second);
    CHECK(texts.insert(to_string(function)).second);
  }
}

TEST_CASE_METHOD(Sample, "A hash depends on an intrinsic's name, and not on its address") {
  const Intrinsic elsewhere = *the<Dot>().intrinsic;
  the<Dot>().intrinsic = &elsewhere;
  CHECK(hash_of(function) == hash_of(Sample().function));
}

}  // namespace
}  // namespace whet::ir
