#include "kernel.h"

#include <algorithm>
#include <set>

#include "emitter.h"
#include "nvptx.h"
#include "symbols.h"

namespace whet::codegen {
namespace {

std::vector<ir::Address> addresses_of(const ir::Instruction& instruction) {
  const auto of_action = []<typename Action>(const Action& action) -> std::vector<ir::Address> {
    if constexpr (requires { action.address; }) {
      return {action.address};
    } else if constexpr (std::is_same_v<Action, ir::LookUp>) {
      return {action.table};
    } else if constexpr (std::is_same_v<Action, ir::LoadFragment>) {
      return {action.row};
    } else if constexpr (std::is_same_v<Action, ir::Copy>) {
      return {action.to, action.from};
    } else {
      return {};
    }
  };
  return std::visit(of_action, instruction.action);
}

/// The numbers of the function's arguments that a launch reads or writes through, in order.
std::vector<int> arguments_used(const ir::Launch& launch) {
  std::set<int> used;
  ir::any_of(launch.body, [&](const ir::Instruction& instruction) {
    for (const ir::Address& address : addresses_of(instruction)) {
      used.insert(address.argument);
    }
    return false;
  });
  used.erase(ir::shared_memory);
  return {used.begin(), used.end()};
}

class GpuEmitter final : public Emitter {
 public:
  /// `passed` says which of the function's arguments `output` takes.
  GpuEmitter(llvm::Function* output, const ir::Function& function, const Target& target,
             std::span<const int> passed)
      : Emitter(output, function, target),
        arguments_(function.signature.arguments()),
        status_(output->getArg(passed.size())) {
    for (size_t i = 0; i < passed.size(); ++i) {
      arguments_[passed[i]] = output->getArg(i);
    }
  }

  void emit_launch(const ir::Launch& launch) {
    define(launch.block, block_number(builder()));
    define(launch.thread, thread_number(builder()));
    emit(launch.body);
    builder().CreateRetVoid();
    finish();
  }

 private:
  llvm::Value* buffer(int argument) override {
    return argument == ir::shared_memory ? shared_memory(builder()) : arguments_[argument];
  }

  llvm::Value* status() override { return status_; }

  bool emit_own(const ir::Instruction& instruction) override {
    const auto& [action, result] = instruction;
    if (const auto* dot = std::get_if<ir::Dot>(&action);
        dot != nullptr && dot->intrinsic->call == Intrinsic::Call::Warp) {
      define(result, emit_mma(builder(), *dot->intrinsic, value_of(dot->sum), value_of(dot->left),
                              value_of(dot->right)));
    } else if (const auto* load = std::get_if<ir::LoadFragment>(&action)) {
      const ir::Type type = function()[result].type;
      define(result, emit_load_fragment(builder(), type_of(builder(), type),
                                        pointer_to(load->row, type.element)));
    } else if (const auto* exchange = std::get_if<ir::Exchange>(&action)) {
      define(result, emit_exchange(builder(), value_of(exchange->value), exchange->distance));
    } else if (const auto* copy = std::get_if<ir::Copy>(&action)) {
      start_copy(*copy);
    } else if (std::holds_alternative<ir::Commit>(action)) {
      commit_copies();
    } else if (const auto* barrier = std::get_if<ir::Barrier>(&action)) {
      wait_for_copies(barrier->pending);
      emit_barrier(builder());
    } else {
      return false;
    }
    return true;
  }

  void start_copy(const ir::Copy& copy) {
    const DType element = in_memory(copy.element);
    llvm::Value* to = pointer_to(copy.to, element);
    llvm::Value* from = pointer_to(copy.from, element);
    emit_copy(builder(), to, from, copy.to.count * size_of(element));
  }

  void commit_copies() {
    if (capabilities().copies_in_background) {
      emit_commit(builder());
    }
  }

  void wait_for_copies(int pending) {
    if (capabilities().copies_in_background) {
      emit_wait(builder(), pending);
    }
  }

  Values arguments_;  ///< Null for those that are not passed.
  llvm::Value* status_;
};

}  // namespace

std::vector<int> emit_launch(llvm::Module& output, const ir::Function& function,
                             const ir::Launch& launch, const Target& target,
                             const std::string& name) {
  const std::vector<int> passed = arguments_used(launch);
  const auto inputs = static_cast<int>(std::ranges::count_if(
      passed, [&](int number) { return number < function.signature.inputs; }));
  const int with_status = static_cast<int>(passed.size()) + 1;
  llvm::Function* kernel = new_gpu_kernel(output, name, with_status, inputs, launch.threads);
  GpuEmitter(kernel, function, target, passed).emit_launch(launch);
  return passed;
}

}  // namespace whet::codegen
