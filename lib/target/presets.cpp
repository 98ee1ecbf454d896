#include "whet/target/presets.h"

#include <array>

namespace whet {

std::span<const Preset> presets() {
  // A preset's model is the chip, so that boards with the same one share their records.
  static constexpr auto table = std::to_array<Preset>({
      {"x86-64", "Any x86-64 CPU", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64"},
      {"x86-64-v3", "Any x86-64 CPU with AVX2", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3"},
      {"x86-64-v4", "Any x86-64 CPU with AVX-512",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4"},
      {"intel-skylake-server", "Xeon Scalable 1",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -model=xeon-skylake"},
      {"intel-cascade-lake", "Xeon Scalable 2",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake -model=xeon-cascade-lake"},
      {"intel-ice-lake", "Xeon Scalable 3",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=icelake-server -model=xeon-ice-lake"},
      {"intel-sapphire-rapids", "Xeon Scalable 4",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=sapphirerapids -model=xeon-sapphire-rapids"},
      {"intel-alder-lake", "Core, 12th generation",
       "llvm -mtriple=x86_64-linux-gnu -mcpu=alderlake -model=core-alder-lake"},
      {"amd-rome", "EPYC 7002", "llvm -mtriple=x86_64-linux-gnu -mcpu=znver2 -model=epyc-rome"},
      {"amd-milan", "EPYC 7003", "llvm -mtriple=x86_64-linux-gnu -mcpu=znver3 -model=epyc-milan"},
      {"amd-genoa", "EPYC 9004", "llvm -mtriple=x86_64-linux-gnu -mcpu=znver4 -model=epyc-genoa"},

      {"aarch64", "Any 64-bit Arm CPU", "llvm -mtriple=aarch64-linux-gnu -keys=arm_cpu,cpu"},
      {"raspberry-pi-3", "Raspberry Pi 3, 64-bit",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a53 -model=bcm2837 -keys=arm_cpu,cpu"},
      {"raspberry-pi-4", "Raspberry Pi 4, 64-bit",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 -model=bcm2711 -keys=arm_cpu,cpu"},
      {"raspberry-pi-5", "Raspberry Pi 5",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a76 -model=bcm2712 -keys=arm_cpu,cpu"},
      {"raspberry-pi-os-32", "32-bit Raspberry Pi OS, any Pi",
       "llvm -mtriple=armv6-linux-gnueabihf -mcpu=arm1176jzf-s -keys=arm_cpu,cpu"},
      {"raspberry-pi-os-32-neon", "32-bit Raspberry Pi OS, Pi 2 or later",
       "llvm -mtriple=armv7a-linux-gnueabihf -mcpu=cortex-a7 -keys=arm_cpu,cpu"},
      {"rk3588", "Rockchip RK3588, big cores",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a76 -model=rk3588 -keys=arm_cpu,cpu"},
      {"jetson-orin", "Jetson Orin's CPU",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a78 -model=orin -keys=arm_cpu,cpu"},
      {"ampere-altra", "Ampere Altra",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 -model=altra -keys=arm_cpu,cpu"},
      {"aws-graviton2", "AWS Graviton2",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 -model=graviton2 -keys=arm_cpu,cpu"},
      {"aws-graviton3", "AWS Graviton3",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-v1 -model=graviton3 -keys=arm_cpu,cpu"},
      {"aws-graviton4", "AWS Graviton4",
       "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-v2 -model=graviton4 -keys=arm_cpu,cpu"},

      {"rv64gcv", "RISC-V, 128-bit vectors",
       "llvm -mtriple=riscv64-linux-gnu -mattr=+v -mabi=lp64d -keys=riscv_cpu,cpu"},
      {"spacemit-k1", "SpacemiT K1, 256-bit vectors",
       "llvm -mtriple=riscv64-linux-gnu -mcpu=spacemit-x60 -mabi=lp64d -model=spacemit-k1 "
       "-keys=riscv_cpu,cpu"},

      {"rv32imc", "32-bit RISC-V, no FPU, bare metal",
       "llvm -mtriple=riscv32-none-elf -mabi=ilp32 -model=rv32imc -keys=riscv_cpu,cpu"},
      {"rv32imafc", "32-bit RISC-V, bare metal",
       "llvm -mtriple=riscv32-none-elf -mattr=+a,+f -mabi=ilp32f -model=rv32imafc "
       "-keys=riscv_cpu,cpu"},
      {"rv32imc-zve32x", "rv32imc, 128-bit vectors of integers",
       "llvm -mtriple=riscv32-none-elf -mattr=+zve32x,+zvl128b -mabi=ilp32 -model=rv32imc-zve32x "
       "-keys=riscv_cpu,cpu"},
      {"rv32imafc-zve32f", "rv32imafc, 128-bit vectors",
       "llvm -mtriple=riscv32-none-elf -mattr=+a,+zve32f,+zvl128b -mabi=ilp32f "
       "-model=rv32imafc-zve32f -keys=riscv_cpu,cpu"},
      {"esp32-c3", "Espressif ESP32-C3",
       "llvm -mtriple=riscv32-none-elf -mabi=ilp32 -model=esp32-c3 -keys=riscv_cpu,cpu"},
      {"cortex-m0", "Cortex-M0, bare metal",
       "llvm -mtriple=thumbv6m-none-eabi -mcpu=cortex-m0 -mfloat-abi=soft -model=cortex-m0 "
       "-keys=arm_cpu,cpu"},
      {"cortex-m0plus", "Cortex-M0+, bare metal",
       "llvm -mtriple=thumbv6m-none-eabi -mcpu=cortex-m0plus -mfloat-abi=soft "
       "-model=cortex-m0plus -keys=arm_cpu,cpu"},
      {"cortex-m3", "Cortex-M3, bare metal",
       "llvm -mtriple=thumbv7m-none-eabi -mcpu=cortex-m3 -mfloat-abi=soft -model=cortex-m3 "
       "-keys=arm_cpu,cpu"},
      {"cortex-m4", "Cortex-M4F, bare metal",
       "llvm -mtriple=thumbv7em-none-eabihf -mcpu=cortex-m4 -mfloat-abi=hard -model=cortex-m4 "
       "-keys=arm_cpu,cpu"},
      {"cortex-m7", "Cortex-M7 with an FPU, bare metal",
       "llvm -mtriple=thumbv7em-none-eabihf -mcpu=cortex-m7 -mattr=-fp64 -mfloat-abi=hard "
       "-model=cortex-m7 -keys=arm_cpu,cpu"},
      {"cortex-m23", "Cortex-M23, bare metal",
       "llvm -mtriple=thumbv8m.base-none-eabi -mcpu=cortex-m23 -mfloat-abi=soft -model=cortex-m23 "
       "-keys=arm_cpu,cpu"},
      {"cortex-m33", "Cortex-M33 with DSP and an FPU, bare metal",
       "llvm -mtriple=thumbv8m.main-none-eabihf -mcpu=cortex-m33 -mfloat-abi=hard "
       "-model=cortex-m33 -keys=arm_cpu,cpu"},
      {"cortex-m55", "Cortex-M55, bare metal",
       "llvm -mtriple=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55 -mfloat-abi=hard "
       "-model=cortex-m55 -keys=arm_cpu,cpu"},
      {"cortex-m85", "Cortex-M85, bare metal",
       "llvm -mtriple=thumbv8.1m.main-none-eabihf -mcpu=cortex-m85 -mfloat-abi=hard "
       "-model=cortex-m85 -keys=arm_cpu,cpu"},

      {"nvidia/nvidia-t4", "NVIDIA T4", "cuda -arch=sm_75 -model=t4"},
      {"nvidia/nvidia-a100", "NVIDIA A100", "cuda -arch=sm_80 -model=a100"},
      {"nvidia/nvidia-h100", "NVIDIA H100", "cuda -arch=sm_90 -model=h100"},
  });
  return table;
}

}  // namespace whet
