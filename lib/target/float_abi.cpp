#include "float_abi.h"

#include <algorithm>

#include "arm.h"
#include "whet/support/error.h"

namespace whet {
namespace {

void check_arm(const Target& target) {
  // Every feature but this one comes with the registers of an FPU.
  const bool has_fpu = std::ranges::any_of(
      target.features, [](const std::string& feature) { return feature != "dsp"; });
  if (!has_fpu && (target.float_abi == "hard" || arm::is_hard_float(target.triple))) {
    throw UserError(
        "the hard-float ABI needs an FPU, and this {} CPU has none\n  add -mfloat-abi=soft",
        target.cpu);
  }
}

bool is_riscv(const Target& target) {
  return target.architecture().starts_with("riscv");
}

void settle_riscv(Target& target) {
  const std::string soft_abi = target.architecture() == "riscv32" ? "ilp32" : "lp64";
  const bool is_hard = target.float_abi == "hard";
  if (!target.float_abi.empty() && !target.abi.empty() && is_hard == (target.abi == soft_abi)) {
    throw UserError("-mfloat-abi={} contradicts -mabi={}\n  give -mabi={}", target.float_abi,
                    target.abi, is_hard ? soft_abi + "d" : soft_abi);
  }
  if (!target.float_abi.empty() && !is_hard) {
    target.abi = soft_abi;
  }
  const std::string_view needed = target.abi.ends_with('d') ? "d" : "f";
  if ((is_hard || (!target.abi.empty() && target.abi != soft_abi)) && !target.has(needed)) {
    throw UserError(
        "the ABI passes floats in the registers of the feature '{0}', which this target lacks\n"
        "  add -mattr=+{0}, or give -mabi={1}",
        needed, soft_abi);
  }
}

}  // namespace

std::vector<std::string> float_abi_changes(const Target& target) {
  if (target.float_abi != "soft") {
    return {};
  }
  if (arm::is_arm(target.triple)) {
    return {"-fpregs"};
  }
  if (is_riscv(target)) {
    return {"-f"};
  }
  throw UserError("code for {} always uses the FPU\n  leave out -mfloat-abi=soft",
                  target.architecture());
}

void settle_float_abi(Target& target) {
  if (arm::is_arm(target.triple)) {
    check_arm(target);
  } else if (is_riscv(target)) {
    settle_riscv(target);
  }
}

}  // namespace whet
