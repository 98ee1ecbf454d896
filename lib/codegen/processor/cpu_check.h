// How a library finds out whether the processor can run it.
#pragma once

#include <cstdint>

#include "vectors.h"

namespace whet::codegen {

/// Emits a test of whether the processor and the operating system support the target's features, as
/// far as they can be asked: see features_to_check(). The answer is kept in a global, since asking
/// costs microseconds in a virtual machine.
llvm::Value* emit_cpu_check(Builder& builder, const Target& target);

/// Fills a function that returns false at the first requirement that is not met. So what is emitted
/// after a requirement may rely on it.
class Probe {
 public:
  explicit Probe(Builder& builder) : builder_(builder) {}

  Builder& builder() { return builder_; }
  void require(llvm::Value* condition);
  void require_bits(llvm::Value* word, uint32_t bits);

 private:
  Builder& builder_;
};

}  // namespace whet::codegen
