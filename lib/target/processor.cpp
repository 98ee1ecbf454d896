#include "processor.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <mutex>

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Triple.h>

#include "arm.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// Lists are separated by spaces.
struct Architecture {
  llvm::Triple::ArchType type;
  CpuFamily family;
  std::string_view example;  ///< Of a triple.
  std::string_view baseline_cpu;
  std::string_view baseline_changes;  ///< What that CPU has beyond LLVM's idea of it.
  std::string_view essential;         ///< Features that no target may lack.
  std::string_view abis;
};

constexpr auto architectures = std::to_array<Architecture>({
    {.type = llvm::Triple::x86_64,
     .family = CpuFamily::X86,
     .example = "x86_64-linux-gnu",
     .baseline_cpu = "x86-64",
     .essential = "64bit sse2"},
    {.type = llvm::Triple::aarch64,
     .family = CpuFamily::AArch64,
     .example = "aarch64-linux-gnu",
     .baseline_cpu = "generic",
     .essential = "neon",
     .abis = "aapcs"},
    {.type = llvm::Triple::riscv64,
     .family = CpuFamily::RiscV,
     .example = "riscv64-linux-gnu",
     .baseline_cpu = "generic-rv64",
     .baseline_changes = "+m +a +f +d +c",
     .essential = "64bit",
     .abis = "lp64 lp64f lp64d"},
    {.type = llvm::Triple::riscv32,
     .family = CpuFamily::RiscV,
     .example = "riscv32-none-elf",
     .baseline_cpu = "generic-rv32",
     .baseline_changes = "+m +c",
     .essential = "32bit",
     .abis = "ilp32 ilp32f ilp32d"},
    {.type = llvm::Triple::thumb,
     .family = CpuFamily::Arm,
     .example = "thumbv7em-none-eabihf",
     .baseline_cpu = "generic",
     .abis = "aapcs aapcs-linux"},
    {.type = llvm::Triple::arm,
     .family = CpuFamily::Arm,
     .example = "armv7a-linux-gnueabihf",
     .baseline_cpu = "generic",
     .abis = "aapcs aapcs-linux"},
});

std::vector<std::string> words(std::string_view list) {
  return split(list, " ");
}

const Architecture& architecture_of(const std::string& triple) {
  const auto* found =
      std::ranges::find(architectures, llvm::Triple(triple).getArch(), &Architecture::type);
  if (found == architectures.end()) {
    std::vector<std::string> examples;
    for (const Architecture& architecture : architectures) {
      examples.emplace_back(architecture.example);
    }
    throw UserError("the triple '{}' has an unknown or unsupported architecture\n  use one like {}",
                    triple, join(examples, ", "));
  }
  return *found;
}

using Subtarget = std::unique_ptr<llvm::MCSubtargetInfo>;

/// The CPU and the features must be known ones, or LLVM prints complaints of its own.
Subtarget make_subtarget(const std::string& triple, std::string_view cpu,
                         std::string_view changes = "") {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
  });
  std::string error;
  const llvm::Target* llvm_target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (llvm_target == nullptr) {
    throw EnvironmentError("LLVM was built without support for {}: {}", triple, error);
  }
  return Subtarget(llvm_target->createMCSubtargetInfo(triple, cpu, changes));
}

template <typename Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  for (const auto& row : table) {
    names.emplace_back(row.Key);
  }
  return names;
}

void check_cpu(const llvm::MCSubtargetInfo& baseline, const std::string& cpu) {
  if (baseline.isCPUStringValid(cpu)) {
    return;
  }
  const std::string name = baseline.getTargetTriple().getArchName().str();
  for (const Architecture& other : architectures) {
    const std::string triple = llvm::Triple::normalize(other.example);
    if (make_subtarget(triple, other.baseline_cpu)->isCPUStringValid(cpu) &&
        arm::is_m_profile_triple(triple) == arm::is_m_profile_cpu(cpu)) {
      throw UserError("'{}' is not a CPU of {}\n  give its triple, like -mtriple={}", cpu, name,
                      other.example);
    }
  }
  throw UserError("unknown {} CPU '{}'{}", name, cpu,
                  suggestion(cpu, names_in(baseline.getAllProcessorDescriptions())));
}

void check_change(const llvm::MCSubtargetInfo& baseline, const std::string& change) {
  if (!change.starts_with('+') && !change.starts_with('-')) {
    throw UserError("the feature '{0}' has no sign\n  write +{0} or -{0}", change);
  }
  const std::string feature = change.substr(1);
  const std::vector<std::string> known = names_in(baseline.getAllProcessorFeatures());
  if (std::ranges::find(known, feature) == known.end()) {
    throw UserError("unknown {} feature '{}'{}", baseline.getTargetTriple().getArchName().str(),
                    feature, suggestion(feature, known));
  }
}

}  // namespace

std::string normalize_triple(const std::string& triple) {
  const Architecture& architecture = architecture_of(triple);
  llvm::Triple parsed(llvm::Triple::normalize(triple));
  if (!parsed.isOSBinFormatELF() || parsed.isX32() ||
      parsed.getEnvironment() == llvm::Triple::GNUILP32) {
    throw UserError("whet makes ELF code for Linux and bare metal, not for '{}'\n  use one like {}",
                    triple, architecture.example);
  }
  if (!parsed.isARM() && !parsed.isThumb()) {
    parsed.setArch(parsed.getArch());  // "amd64" and "arm64" are aliases.
  }
  parsed.setVendor(llvm::Triple::UnknownVendor);
  if (parsed.getOSName().empty()) {
    parsed.setOS(llvm::Triple::UnknownOS);
  }
  return llvm::Triple::normalize(parsed.str());
}

std::string baseline_cpu(const std::string& triple) {
  return std::string(architecture_of(triple).baseline_cpu);
}

std::vector<CpuFeature> known_features(const std::string& triple) {
  const CpuFamily family = architecture_of(triple).family;
  std::vector<CpuFeature> known;
  std::ranges::copy_if(cpu_features, std::back_inserter(known),
                       [&](const CpuFeature& feature) { return feature.family == family; });
  return known;
}

std::vector<std::string> known_abis(const std::string& triple) {
  return words(architecture_of(triple).abis);
}

Features features_of(const std::string& triple, const std::string& cpu,
                     std::span<const std::string> changes) {
  const Architecture& architecture = architecture_of(triple);
  const Subtarget baseline = make_subtarget(triple, architecture.baseline_cpu);
  check_cpu(*baseline, cpu);
  std::vector<std::string> all_changes;
  if (cpu == architecture.baseline_cpu) {
    all_changes = arm::is_arm(triple) ? words(arm::promised_fpu(triple))
                                      : words(architecture.baseline_changes);
  }
  for (const std::string& change : changes) {
    check_change(*baseline, change);
    all_changes.push_back(change);
  }

  const Subtarget subtarget = make_subtarget(triple, cpu, join(all_changes, ","));
  const std::vector<std::string> enabled = names_in(subtarget->getEnabledProcessorFeatures());
  const auto has = [&](std::string_view name) { return std::ranges::count(enabled, name) > 0; };
  for (const std::string& feature : words(architecture.essential)) {
    if (!has(feature)) {
      throw UserError("code for {} needs the feature '{}', which this target lacks", triple,
                      feature);
    }
  }
  // The embedded vector extensions are parts of "v", and are named only on a core that lacks it.
  const bool has_embedded_vectors = has("32bit") && has("zve32x") && has("zvl128b") && !has("v");
  Features features;
  for (const CpuFeature& feature : known_features(triple)) {
    // A vector length is of no use without the vector instructions.
    const bool is_useless = !has_embedded_vectors &&
                            (feature.name.starts_with("zve") ||
                             (std::holds_alternative<VectorLength>(feature.sign) && !has("v")));
    if (has(feature.name) && !is_useless) {
      features.emplace(feature.name);
    }
  }
  // Workers and logs name Arm's oldest FPU only on the cores that know no later one.
  if (arm::is_arm(triple) && !arm::predates_v7(triple)) {
    features.erase("vfp2");
  }
  return features;
}

}  // namespace whet
