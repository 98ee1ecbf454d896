#include "induction.h"

#include <climits>

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "symbols.h"
#include "vectors.h"

namespace whet::codegen {
namespace {

/// The places of a variable's two values in its phi.
constexpr unsigned on_entry = 0;
constexpr unsigned on_repeat = 1;

class Advancer {
 public:
  explicit Advancer(const CountedLoop& loop)
      : loop_(loop),
        before_(loop.counter->getIncomingBlock(on_entry)->getTerminator()),
        latch_(loop.goes_on) {}

  void run() {
    follow(loop_.counter, loop_.counter->getIncomingValue(on_entry), /*step=*/1);
    llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced_);
    if (last_pointer_ != nullptr && counter_only_counts()) {
      end_by_pointer();
    }
  }

 private:
  /// Whether the counter serves only its next value, and that only the phi and the test.
  bool counter_only_counts() const {
    const llvm::Value* next = loop_.goes_on->getOperand(0);
    return loop_.counter->hasOneUse() && next->hasNUses(2);
  }

  bool is_inside(const llvm::Value* value) const {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr && loop_.blocks.contains(instruction->getParent());
  }

  /// `value` is `start` in the first iteration, and grows by `step`.
  void follow(llvm::Value* value, llvm::Value* start, int64_t step) {
    for (llvm::User* user : llvm::to_vector(value->users())) {
      if (!is_inside(user) || user->getNumOperands() != 2 || user->getType()->isVectorTy()) {
        continue;
      }
      auto* instruction = llvm::cast<llvm::Instruction>(user);
      llvm::Value* other = user->getOperand(user->getOperand(0) == value ? 1 : 0);
      const auto* factor = llvm::dyn_cast<llvm::ConstantInt>(other);
      if (is_inside(other)) {
        continue;
      }
      if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
        advance(address, start, step);
      } else if (instruction->getOpcode() == llvm::Instruction::Add) {
        follow(user, before_.CreateAdd(start, other), step);
      } else if (instruction->getOpcode() == llvm::Instruction::Mul && factor != nullptr) {
        follow(user, before_.CreateMul(start, other), step * factor->getSExtValue());
      }
    }
  }

  /// Takes out of an address's users the displacement that they have in common, and returns it.
  /// What is left is then short enough for any instruction.
  static int64_t take_displacement(llvm::Value* address) {
    std::vector<std::pair<llvm::User*, int64_t>> displacements;
    for (llvm::User* user : address->users()) {
      const auto* displaced = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
      if (displaced == nullptr || !displaced->getSourceElementType()->isIntegerTy(CHAR_BIT) ||
          !llvm::isa<llvm::ConstantInt>(user->getOperand(1))) {
        return 0;
      }
      displacements.emplace_back(
          user, llvm::cast<llvm::ConstantInt>(user->getOperand(1))->getSExtValue());
    }
    const int64_t least =
        displacements.empty() ? 0 : std::ranges::min(displacements, {}, [](const auto& each) {
                                      return each.second;
                                    }).second;
    for (const auto& [user, bytes] : displacements) {
      user->setOperand(1, llvm::ConstantInt::get(user->getOperand(1)->getType(), bytes - least));
    }
    return least;
  }

  void advance(llvm::GetElementPtrInst* address, llvm::Value* start, int64_t step) {
    llvm::Type* element = address->getSourceElementType();
    llvm::PHINode* pointer =
        Builder(loop_.counter).CreatePHI(address->getType(), /*NumReservedValues=*/2);
    llvm::Value* first = before_.CreateGEP(element, address->getPointerOperand(), start);
    pointer->addIncoming(past(before_, first, take_displacement(address)),
                         before_.GetInsertBlock());
    pointer->addIncoming(latch_.CreateConstGEP1_64(element, pointer, step),
                         latch_.GetInsertBlock());
    address->replaceAllUsesWith(pointer);
    replaced_.emplace_back(address);
    last_pointer_ = pointer;
    last_step_ = step * (element->getScalarSizeInBits() / CHAR_BIT);
  }

  /// Tests a pointer in place of the counter, which can then go.
  void end_by_pointer() {
    llvm::Value* count =
        before_.CreateSub(loop_.goes_on->getOperand(1), loop_.counter->getIncomingValue(on_entry));
    llvm::Value* bytes =
        before_.CreateMul(count, llvm::ConstantInt::get(count->getType(), last_step_));
    loop_.goes_on->setOperand(0, last_pointer_->getIncomingValue(on_repeat));
    loop_.goes_on->setOperand(
        1, before_.CreatePtrAdd(last_pointer_->getIncomingValue(on_entry), bytes));
    llvm::RecursivelyDeleteDeadPHINode(loop_.counter);
  }

  const CountedLoop& loop_;
  Builder before_;
  Builder latch_;
  llvm::SmallVector<llvm::WeakTrackingVH> replaced_;
  llvm::PHINode* last_pointer_ = nullptr;
  int64_t last_step_ = 0;  ///< In bytes.
};

}  // namespace

void advance_pointers(const CountedLoop& loop) {
  Advancer(loop).run();
}

}  // namespace whet::codegen
