// Guards a call on 32-bit RISC-V, in machine mode. For its time, every trap ends it.
#include "core.h"

#ifdef __riscv

void whet_core_describe(void (*say)(const char* text)) {
  say("riscv32 ");
#ifdef __riscv_div
  say("m,");
#endif
#ifdef __riscv_atomic
  say("a,");
#endif
#ifdef __riscv_flen
  say("f,");
#if __riscv_flen >= 64
  say("d,");
#endif
#endif
#ifdef __riscv_compressed
  say("c,");
#endif
#ifdef __riscv_v
  say("v,");
#endif
#if defined(__riscv_v_min_vlen) && __riscv_v_min_vlen >= 128
  say("zve32x,zvl128b,");
#if __riscv_v_elen_fp >= 32
  say("zve32f,");
#endif
#if __riscv_v_min_vlen >= 256
  say("zvl256b,");
#endif
#if __riscv_v_min_vlen >= 512
  say("zvl512b,");
#endif
#endif
}

// Newer assemblers know these instructions only as extensions, which few name in -march.
#define WITH_EXTENSIONS(text) \
  ".option push\n .option arch, +zicsr, +zifencei\n" text "\n.option pop\n"

enum { InterruptsAreOn = 1 << 3, VectorsAreOn = 1 << 9, FloatsAreOn = 1 << 13 };

void whet_core_prepare(void) {
  __asm__ volatile(WITH_EXTENSIONS("csrs mstatus, %0")::"r"(VectorsAreOn | FloatsAreOn));
}

void whet_core_spin(uint32_t rounds) {
  __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(rounds));
}

/// The bits of `status` are set in mstatus while the function runs.
void whet_core_call_on_stack(void (*function)(void), uint32_t stack_top, uint32_t status);
extern const char whet_core_traps[];
uint32_t whet_core_own_stack;

// Some cores have only a table of traps, and others only its first entry. A trap never returns.
__asm__(
    WITH_EXTENSIONS("  .pushsection .text.whet_core, \"ax\", @progbits\n"
                    "  .option norelax\n"
                    "  .option norvc\n"
                    "  .global whet_core_call_on_stack, whet_core_traps\n"
                    "  .balign 256\n"
                    "whet_core_traps:\n"
                    "  .rept 32\n"
                    "  j 1f\n"
                    "  .endr\n"
                    "1:lw sp, whet_core_own_stack\n"
                    "  csrr a0, mcause\n"
                    "  csrr a1, mepc\n"
                    "  call whet_core_take_trap\n"
                    "  j 2f\n"
                    "whet_core_call_on_stack:\n"
                    "  addi sp, sp, -64\n"
                    "  sw ra, 48(sp)\n"
                    "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
                    "  sw s\\n, 4 * \\n(sp)\n"
                    "  .endr\n"
                    "  sw sp, whet_core_own_stack, t0\n"
                    "  andi sp, a1, -16\n"
                    "  mv s0, a2\n"
                    "  csrs mstatus, s0\n"
                    "  jalr a0\n"
                    "  csrc mstatus, s0\n"
                    "  lw sp, whet_core_own_stack\n"
                    "2:lw ra, 48(sp)\n"
                    "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
                    "  lw s\\n, 4 * \\n(sp)\n"
                    "  .endr\n"
                    "  addi sp, sp, 64\n"
                    "  ret\n"
                    "  .popsection"));

__attribute__((used)) void whet_core_take_trap(int32_t cause, uint32_t address) {
  const bool is_interrupt = cause < 0;
  whet_firmware_abandon(is_interrupt ? WhetHung : WhetFaulted, address);
}

void whet_core_guard(const struct WhetBoard* board, const struct WhetCall* call,
                     void (*function)(void)) {
  enum { IsTable = 1 };
  uint32_t own_status;
  uint32_t own_traps;
  __asm__ volatile(WITH_EXTENSIONS("csrrc %0, mstatus, %2\n csrrw %1, mtvec, %3\n fence.i")
                   : "=&r"(own_status), "=&r"(own_traps)
                   : "r"(InterruptsAreOn), "r"(whet_core_traps + IsTable)
                   : "memory");
  if (board->alarm != NULL) {
    board->alarm(call->most_counts);
  }
  whet_core_call_on_stack(function, call->stack_top, board->alarm != NULL ? InterruptsAreOn : 0);

  if (board->alarm != NULL) {
    board->alarm(0);
  }
  __asm__ volatile(WITH_EXTENSIONS("csrw mtvec, %0\n csrw mstatus, %1")::"r"(own_traps),
                   "r"(own_status));
}

#endif
