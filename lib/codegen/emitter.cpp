#include "emitter.h"

#include <algorithm>
#include <bit>

#include "symbols.h"
#include "whet/codegen/program.h"
#include "whet/support/error.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

llvm::Constant* constant_of(Builder& builder, const ir::Definition& definition) {
  llvm::Type* element = type_of(builder, {definition.type.element});
  std::vector<llvm::Constant*> lanes;
  for (const Word word : definition.constant) {
    if (element->isFloatTy()) {
      lanes.push_back(llvm::ConstantFP::get(builder.getContext(), llvm::APFloat(float_of(word))));
    } else {
      lanes.push_back(llvm::ConstantInt::get(element, word, /*IsSigned=*/word < 0));
    }
  }
  return lanes.size() == 1 ? lanes.front() : llvm::ConstantVector::get(lanes);
}

/// Lanes that were joined only to be parted again leave shuffles that would cost time to compile.
void remove_unused(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::reverse(function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (instruction.use_empty() && instruction.isSafeToRemove() &&
          !instruction.mayHaveSideEffects()) {
        instruction.eraseFromParent();
      }
    }
  }
}

}  // namespace

Emitter::Emitter(llvm::Function* output, const ir::Function& function, const Target& target)
    : output_(output),
      builder_(&output->getEntryBlock()),
      function_(function),
      target_(target),
      capabilities_(capabilities_of(target)),
      instruction_set_(instruction_set_of(target)),
      values_(function.values.size()) {}

void Emitter::emit(const ir::Block& block) {
  for (const ir::Instruction& instruction : block) {
    const auto emit_common = [&](const auto& action) {
      if constexpr (requires { this->emit(action, instruction.result); }) {
        this->emit(action, instruction.result);
      } else {
        throw InternalError("a kernel for {} has another device's instruction", target_.triple);
      }
    };
    if (!emit_own(instruction)) {
      std::visit(emit_common, instruction.action);
    }
  }
}

void Emitter::finish() {
  remove_unused(*output_);
  if (instruction_set_.advances_own_pointers || capabilities_.runs_in_order) {
    std::ranges::for_each(innermost_loops_, advance_pointers);
    remove_unused(*output_);
  }
}

void Emitter::define(ir::Value value, llvm::Value* translation) {
  values_[static_cast<size_t>(value)] = translation;
}

llvm::Value* Emitter::value_of(ir::Value value) {
  llvm::Value*& translation = values_[static_cast<size_t>(value)];
  if (translation == nullptr) {
    translation = constant_of(builder_, function_[value]);
  }
  return translation;
}

Values Emitter::values_of(const std::vector<ir::Value>& values) {
  Values all(values.size());
  std::ranges::transform(values, all.begin(), [&](ir::Value value) { return value_of(value); });
  return all;
}

void Emitter::emit(const ir::Compute& compute, ir::Value result) {
  const Operation operation{.op = compute.op,
                            .type = function_[result].type.element,
                            .operand_type = function_[compute.operands.back()].type.element,
                            .operands = values_of(compute.operands)};
  llvm::Value* special = instruction_set_.emit_special(builder_, operation, target_);
  define(result, special != nullptr ? special : emit_operation(builder_, operation));
}

void Emitter::emit(const ir::Shuffle& picking, ir::Value result) {
  const Values sources = values_of(picking.sources);
  llvm::Value* special =
      instruction_set_.emit_special_shuffle(builder_, sources, picking.picks, target_);
  define(result, special != nullptr ? special : shuffle(builder_, sources, picking.picks));
}

void Emitter::emit(const ir::Dot& dot, ir::Value result) {
  const Intrinsic& intrinsic = *dot.intrinsic;
  llvm::Value* sum = value_of(dot.sum);
  if (intrinsic.call != Intrinsic::Call::InHalves) {
    define(result, emit_dot(builder_, intrinsic, sum, value_of(dot.left), value_of(dot.right)));
    return;
  }
  // LLVM widens an operand that several products share only once.
  const auto right = instruction_set_.halves_of(builder_, value_of(dot.right));
  const auto left = instruction_set_.halves_of(builder_, value_of(dot.left));
  for (size_t half = 0; half < left.size(); ++half) {
    sum = call_intrinsic(builder_, intrinsic.llvm_name, sum->getType(),
                         {left[half], right[half], sum});
  }
  define(result, sum);
}

llvm::Value* Emitter::pointer_to(const ir::Address& address, DType element) {
  llvm::Value* base = buffer(address.argument);
  llvm::Type* type = type_of(builder_, {element});
  llvm::Value* index = value_of(address.index);
  // The constant goes on last, to end up as a displacement; but a gather wants a scalar base.
  if (lanes_of(index) > 1) {
    return builder_.CreateGEP(
        type, builder_.CreateConstGEP1_64(builder_.getInt8Ty(), base, address.bytes), index);
  }
  llvm::Value*& start = row_starts_[{builder_.GetInsertBlock(), base, type, index}];
  if (start == nullptr) {
    start = builder_.CreateGEP(type, base, index);
  }
  return past(builder_, start, address.bytes);
}

/// Null if the first `count` lanes are best moved as a shorter vector.
llvm::Value* Emitter::mask_for(const ir::Address& address, int lanes) {
  if (address.mask) {
    return value_of(*address.mask);
  }
  if (std::has_single_bit(static_cast<unsigned>(address.count)) || !capabilities_.masks_accesses) {
    return nullptr;
  }
  std::vector<Word> first(lanes, 0);
  std::fill_n(first.begin(), address.count, 1);
  return constant_of(builder_, {{DType::Bool, lanes}, first});
}

Access Emitter::access_to(const ir::Address& address, ir::Type type) {
  const DType element = in_memory(type.element);
  return {.type = {element, type.lanes},
          .pointer = pointer_to(address, element),
          .mask = mask_for(address, type.lanes),
          .count = address.count,
          .alignment = address.alignment,
          .is_in_words = instruction_set_.splits_unaligned_loads};
}

void Emitter::emit(const ir::Load& load, ir::Value result) {
  const ir::Type type = function_[result].type;
  const Access access = access_to(load.address, type);
  llvm::Value* special = instruction_set_.emit_special_load(builder_, access, target_);
  llvm::Value* value = special != nullptr ? special : emit_load(builder_, access);
  define(result, type.element == DType::Bool ? builder_.CreateIsNotNull(value) : value);
}

void Emitter::emit(const ir::LookUp& look_up, ir::Value result) {
  llvm::Value* table = pointer_to(look_up.table, DType::U8);
  define(result, emit_look_up(builder_, table, look_up.is_constant, value_of(look_up.keys),
                              instruction_set_.byte_shuffle(target_)));
}

void Emitter::emit(const ir::Store& store, ir::Value /*result*/) {
  const ir::Type type = function_[store.value].type;
  llvm::Value* value = builder_.CreateZExtOrBitCast(
      value_of(store.value), type_of(builder_, {in_memory(type.element), type.lanes}));
  emit_store(builder_, access_to(store.address, type), value);
}

void Emitter::emit(const ir::Prefetch& prefetch, ir::Value /*result*/) {
  emit_prefetch(builder_, pointer_to(prefetch.address, DType::U8));
}

void Emitter::emit(const ir::If& branch, ir::Value /*result*/) {
  emit_if(builder_, value_of(branch.condition), [&] { emit(branch.body); });
}

void Emitter::emit(const ir::Fail& fail, ir::Value /*result*/) {
  llvm::Value* lanes = value_of(fail.condition);
  llvm::Value* any_lane = lanes_of(lanes) > 1 ? builder_.CreateOrReduce(lanes) : lanes;
  emit_if(builder_, any_lane, [&] {
    llvm::StoreInst* store =
        builder_.CreateStore(status_code(builder_, Status::IndexOutOfRange), status());
    // Several threads may fail at once. A small core has none, and would call a library for this.
    if (has_operating_system(target_)) {
      store->setAtomic(llvm::AtomicOrdering::Unordered);
    }
  });
}

void Emitter::emit(const ir::Loop& loop, ir::Value counter) {
  if (loop.wanted) {
    emit_wanted(loop, counter);
  } else if (loop.may_be_empty) {
    emit_unless_empty(loop, counter);
  } else {
    emit_counted(loop, counter);
  }
}

void Emitter::repeat(const ir::Loop& loop, llvm::Value* initial, const Iteration& iterate) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* top = new_block(builder_);
  builder_.CreateBr(top);
  builder_.SetInsertPoint(top);
  const auto new_variable = [&](llvm::Value* first) {
    llvm::PHINode* phi = builder_.CreatePHI(first->getType(), /*NumReservedValues=*/2);
    phi->addIncoming(first, before);
    return phi;
  };
  for (const ir::Loop::Carried& each : loop.carried) {
    define(each.current, new_variable(value_of(each.initial)));
  }
  llvm::Value* goes_on = iterate(new_variable(initial));
  for (const ir::Loop::Carried& each : loop.carried) {
    llvm::cast<llvm::PHINode>(value_of(each.current))
        ->addIncoming(value_of(each.next), builder_.GetInsertBlock());
  }
  llvm::BasicBlock* after = new_block(builder_);
  builder_.CreateCondBr(goes_on, top, after);
  builder_.SetInsertPoint(after);
}

void Emitter::emit_counted(const ir::Loop& loop, ir::Value counter) {
  repeat(loop, value_of(loop.begin), [&](llvm::PHINode* count) {
    define(counter, count);
    const size_t loops_before = innermost_loops_.size();
    emit(loop.body);
    llvm::Value* next = builder_.CreateNSWAdd(count, llvm::ConstantInt::get(count->getType(), 1));
    count->addIncoming(next, builder_.GetInsertBlock());
    llvm::Value* goes_on = builder_.CreateICmpNE(next, value_of(loop.end));
    const bool is_innermost = innermost_loops_.size() == loops_before;
    if (is_innermost) {
      innermost_loops_.push_back({count, llvm::cast<llvm::ICmpInst>(goes_on)});
      for (const auto* block = count->getParent(); block != nullptr; block = block->getNextNode()) {
        innermost_loops_.back().blocks.insert(block);
      }
    }
    return goes_on;
  });
}

void Emitter::emit_unless_empty(const ir::Loop& loop, ir::Value counter) {
  llvm::BasicBlock* test = builder_.GetInsertBlock();
  llvm::BasicBlock* first = new_block(builder_);
  builder_.SetInsertPoint(first);
  emit_counted(loop, counter);
  llvm::BasicBlock* last = builder_.GetInsertBlock();
  llvm::BasicBlock* after = new_block(builder_);
  builder_.CreateBr(after);
  builder_.SetInsertPoint(test);
  builder_.CreateCondBr(builder_.CreateICmpSLT(value_of(loop.begin), value_of(loop.end)), first,
                        after);
  builder_.SetInsertPoint(after);
  for (const ir::Loop::Carried& each : loop.carried) {
    llvm::PHINode* final =
        builder_.CreatePHI(value_of(each.next)->getType(), /*NumReservedValues=*/2);
    final->addIncoming(value_of(each.initial), test);
    final->addIncoming(value_of(each.next), last);
    define(each.final, final);
  }
}

/// Walks the set bits of the mask, so that the only branch that depends on data is the last.
void Emitter::emit_wanted(const ir::Loop& loop, ir::Value counter) {
  llvm::Value* mask = value_of(*loop.wanted);
  llvm::Value* bits = builder_.CreateBitCast(mask, builder_.getIntNTy(lanes_of(mask)));
  llvm::Value* one = llvm::ConstantInt::get(bits->getType(), 1);
  llvm::Value* at_least_one = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, bits, one);
  repeat(loop, at_least_one, [&](llvm::PHINode* remaining) {
    llvm::Value* is_never_zero = builder_.getTrue();
    llvm::Value* lowest =
        builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, remaining, is_never_zero);
    define(counter, builder_.CreateZExtOrTrunc(lowest, value_of(loop.begin)->getType()));
    emit(loop.body);
    llvm::Value* without_lowest = builder_.CreateAnd(remaining, builder_.CreateSub(remaining, one));
    remaining->addIncoming(without_lowest, builder_.GetInsertBlock());
    return builder_.CreateIsNotNull(without_lowest);
  });
}

}  // namespace whet::codegen
