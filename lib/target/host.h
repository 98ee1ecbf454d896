// The processor that whet is running on.
#pragma once

#include <string>
#include <vector>

namespace whet {

struct Host {
  std::string triple;
  std::string cpu;
  /// What turns the features of `cpu` into those that the processor reports. They differ under a
  /// hypervisor that hides some, and for a processor that is newer than LLVM.
  std::vector<std::string> changes;
  std::string model;
};

const Host& host();

}  // namespace whet
