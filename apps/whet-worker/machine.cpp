#include "machine.h"

#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <string>

#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "pages.h"
#include "whet/measure/protocol.h"
#include "whet/target/cpu_features.h"

namespace whet::worker {
namespace {

std::string trimmed(const std::string& text) {
  const size_t start = text.find_first_not_of(" \t");
  return start == std::string::npos ? ""
                                    : text.substr(start, text.find_last_not_of(" \t") + 1 - start);
}

#if defined(__x86_64__)
constexpr const char* architecture = "x86_64";
constexpr CpuFamily family = CpuFamily::X86;
#elif defined(__aarch64__)
constexpr const char* architecture = "aarch64";
constexpr CpuFamily family = CpuFamily::AArch64;
#elif defined(__arm__)
constexpr const char* architecture = "arm";
constexpr CpuFamily family = CpuFamily::Arm;
#elif defined(__riscv) && __riscv_xlen == 64
constexpr const char* architecture = "riscv64";
constexpr CpuFamily family = CpuFamily::RiscV;
#else
#error "whet-worker does not know this architecture"
#endif

bool has_bit(unsigned long word, unsigned bit) {
  return ((word >> bit) & 1) != 0;
}

#if defined(__x86_64__)

using CpuidAnswer = std::array<unsigned, CpuidBit::Registers>;

/// Zeros for a leaf that the processor does not have.
CpuidAnswer cpuid(unsigned leaf, unsigned subleaf = 0) {
  using enum CpuidBit::Register;
  CpuidAnswer words{};
  __get_cpuid_count(leaf, subleaf, &words[Eax], &words[Ebx], &words[Ecx], &words[Edx]);
  return words;
}

bool is_set(const CpuidBit& sign) {
  return has_bit(cpuid(sign.leaf, sign.subleaf)[sign.holder], sign.bit);
}

uint32_t usable_state() {
  if (!is_set(xgetbv_is_allowed)) {
    return CpuidBit::NoState;
  }
  uint32_t saved = 0;
  asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  const bool tiles_granted = ::syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return tiles_granted ? saved : saved & ~CpuidBit::Tiles;
}

bool processor_has(const CpuFeature& feature) {
  static const uint32_t state = usable_state();
  const auto& sign = std::get<CpuidBit>(feature.sign);
  return is_set(sign) && (state & sign.state) == sign.state;
}

std::string brand() {
  constexpr unsigned first_leaf = 0x80000002;
  const CpuidAnswer end_of_text{};
  const std::array text{cpuid(first_leaf), cpuid(first_leaf + 1), cpuid(first_leaf + 2),
                        end_of_text};
  return trimmed(reinterpret_cast<const char*>(text.data()));
}

#else

/// 0 for a processor that has no vectors of RISC-V's kind.
unsigned long vector_bits() {
  unsigned long bytes = 0;
#if defined(__riscv)
  if (has_bit(::getauxval(AT_HWCAP), 'v' - 'a')) {
    asm volatile("csrr %0, 0xc22" : "=r"(bytes));  // vlenb
  }
#endif
  return CHAR_BIT * bytes;
}

bool processor_has(const CpuFeature& feature) {
  if (const auto* sign = std::get_if<HwcapBit>(&feature.sign)) {
    return has_bit(::getauxval(sign->word), sign->bit);
  }
  const auto* length = std::get_if<VectorLength>(&feature.sign);
  return length != nullptr && length->bits <= vector_bits();
}

/// These processors do not know their own brand. A board's device tree knows the board's.
std::string brand() {
  std::string name;
  std::ifstream model("/sys/firmware/devicetree/base/model");
  std::getline(model, name, '\0');
  return trimmed(name);
}

#endif

/// An emulator such as qemu-user makes /proc/self/exe name its guest, and leaves this one alone.
bool runs_in_emulator() {
  std::error_code ignored;
  const auto actual = std::filesystem::read_symlink("/proc/thread-self/exe", ignored);
  return !actual.empty() && actual != std::filesystem::read_symlink("/proc/self/exe", ignored);
}

int allowed_cores() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0
             ? CPU_COUNT(&allowed)
             : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

WorkerInfo describe_machine() {
  WorkerInfo info{.architecture = architecture, .cpu_brand = brand()};
  for (const CpuFeature& feature : cpu_features) {
    if (feature.family == family && processor_has(feature)) {
      info.features.emplace_back(feature.name);
    }
  }
  info.protocol = protocol::version;
  info.cores = allowed_cores();
  info.memory_bytes = physical_memory();
  info.emulated = runs_in_emulator();
  return info;
}

}  // namespace whet::worker
