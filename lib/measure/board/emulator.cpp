// qemu's boards, each with the firmware that firmware/qemu has for it.
#include <array>
#include <climits>

#include <fmt/format.h>
#include <sys/mman.h>

#include "line.h"
#include "process.h"
#include "whet/support/embedded.h"
#include "whet/support/file.h"
#include "whet/support/text.h"

namespace whet {
/// By the names that the table below has.
EmbeddedFiles embedded_firmware();
}  // namespace whet

namespace whet::board {
namespace {

/// Nothing is lost on this line, so only a machine that is very busy leaves it silent.
constexpr Seconds longest_answer{30};

struct Qemu {
  std::string_view program;
  std::string_view package;  ///< Debian's.
  std::string_view options;
};

/// At 2^7 ns for each instruction, even a timer of 16 MHz tells every one from the next.
constexpr Qemu for_arm{"qemu-system-arm", "qemu-system-arm", "-icount shift=7"};
constexpr Qemu for_riscv{"qemu-system-riscv32", "qemu-system-misc", "-icount shift=0 -bios none"};

struct Board {
  std::string_view architecture;  ///< How the target's starts.
  std::string_view feature;       ///< One that the target must have, if any.
  const Qemu* qemu;
  std::string_view machine;
  std::string_view firmware;
};

/// The first that fits is taken.
constexpr auto boards = std::to_array<Board>({
    {"thumbv6", "", &for_arm, "microbit -global nrf51-soc.sram-size=0x2000000", "microbit"},
    {"thumbv7", "fp-armv8d16sp", &for_arm, "mps2-an500", "mps2_m7"},
    {"thumbv7", "vfp3d16", &for_arm, "mps2-an500", "mps2_m7"},
    {"thumbv7", "vfp4d16sp", &for_arm, "mps2-an386", "mps2"},
    {"thumbv7", "dsp", &for_arm, "mps2-an386", "mps2"},
    {"thumbv7", "", &for_arm, "mps2-an385", "mps2"},
    {"thumbv8", "", &for_arm, "mps3-an547", "mps3"},
    {"riscv32", "", &for_riscv, "virt -m 64M", "virt"},
});

const Board& board_for(const Target& target) {
  const auto* const found = std::ranges::find_if(boards, [&](const Board& board) {
    return target.architecture().starts_with(board.architecture) &&
           (board.feature.empty() || target.has(board.feature));
  });
  ensure(found != boards.end(), "a microcontroller has no emulated board");
  return *found;
}

/// A RISC-V core gets the target's floats and vectors, so that it faults on any others. qemu's
/// vectors come only with floats.
std::string core_of(const Target& target) {
  const bool has_vectors = target.has("zvl128b");
  const bool has_doubles = target.has("d");
  std::string core = fmt::format("rv32,f={},d={}", has_vectors || target.has("f"), has_doubles);
  if (has_vectors) {
    core += fmt::format(",{}=true,vext_spec=v1.0,vlen={}", target.has("v") ? "v" : "Zve32f",
                        CHAR_BIT * resources_of(target).vector_bytes);
  }
  return core;
}

class Emulator final : public Line {
 public:
  explicit Emulator(const Target& target) : board_(board_for(target)) {
    if (!write_all(firmware_.get(), embedded_firmware().at(board_.firmware))) {
      throw EnvironmentError("cannot hand qemu its firmware: {}", last_system_error());
    }
    command_ = split(fmt::format("{} {} -M {} -nodefaults -display none -semihosting",
                                 board_.qemu->program, board_.qemu->options, board_.machine),
                     " ");
    command_.insert(command_.end(),
                    {"-kernel", fmt::format("/proc/{}/fd/{}", ::getpid(), firmware_.get())});
    if (board_.qemu == &for_riscv) {
      command_.insert(command_.end(), {"-cpu", core_of(target)});
    }
    reset();
  }

  void write(std::string_view bytes) override { process_->write(bytes); }
  std::string read(Seconds patience) override { return process_->read_some(patience); }
  Seconds patience_for(size_t /*bytes*/) const override { return longest_answer; }

  Seconds time_to_settle(size_t /*bytes*/) const override { return Seconds(0); }

  void reset() override {
    try {
      process_.emplace(command_, longest_answer, Process::Ending::AtOnce);
    } catch (const LinkLost& lost) {
      throw EnvironmentError("cannot start {}: {}\n  install the package {}", board_.qemu->program,
                             lost.what(), board_.qemu->package);
    }
  }

 private:
  const Board& board_;
  Descriptor firmware_{::memfd_create("firmware", MFD_CLOEXEC)};  ///< No signal leaves it behind.
  std::vector<std::string> command_;
  std::optional<Process> process_;
};

}  // namespace

std::unique_ptr<Line> start_emulator(const Target& target) {
  return std::make_unique<Emulator>(target);
}

}  // namespace whet::board
