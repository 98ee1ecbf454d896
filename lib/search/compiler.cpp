#include "whet/search/compiler.h"

namespace whet {

Program Compiler::compile(Module module, const Deadline& deadline) {
  size_t values = 0;
  for (const ir::Function& function : module.functions) {
    values += function.values.size();
  }
  deadline.earlier_by(time_for(values)).enforce();

  const Clock::time_point begun = Clock::now();
  Program program = compile_program(std::move(module), target_);
  const std::scoped_lock lock(mutex_);
  time_spent_ += Clock::now() - begun;
  values_compiled_ += values;
  return program;
}

Seconds Compiler::time_for(size_t values) const {
  const std::scoped_lock lock(mutex_);
  return time_spent_ * static_cast<double>(values) / static_cast<double>(values_compiled_);
}

}  // namespace whet
