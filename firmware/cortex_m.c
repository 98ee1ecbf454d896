// Guards a call on any Cortex-M. For its time, the core gets a vector table of ours, in which a
// fault ends the call, and SysTick looks in on it.
#include "core.h"

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

// Registers of the system control space.
#define WORD_AT(address) (*(volatile uint32_t*)(address))
#define INTERRUPT_BANKS_LESS_ONE WORD_AT(0xe000e004)
#define TICK_CONTROL WORD_AT(0xe000e010)
#define TICK_RELOAD WORD_AT(0xe000e014)
#define TICK_VALUE WORD_AT(0xe000e018)
#define ENABLE_INTERRUPTS(bank) WORD_AT(0xe000e100 + 4 * (bank))
#define DISABLE_INTERRUPTS(bank) WORD_AT(0xe000e180 + 4 * (bank))
#define VECTOR_TABLE WORD_AT(0xe000ed08)
#define CONFIGURATION WORD_AT(0xe000ed14)
#define HANDLER_CONTROL WORD_AT(0xe000ed24)
#define COPROCESSOR_ACCESS WORD_AT(0xe000ed88)
#define LATEST_FPU_FEATURES WORD_AT(0xe000ef48)
#define INVALIDATE_CODE_CACHE WORD_AT(0xe000ef50)
#define CLEAN_DATA_LINE WORD_AT(0xe000ef68)

enum { HasThumb2 = __ARM_ARCH_ISA_THUMB == 2, MostInterruptBanks = 16 };

void whet_core_describe(void (*say)(const char* text)) {
#if defined(__ARM_ARCH_6M__)
  say("thumbv6m ");
#elif defined(__ARM_ARCH_7M__)
  say("thumbv7m ");
#elif defined(__ARM_ARCH_7EM__)
  say("thumbv7em ");
#elif defined(__ARM_ARCH_8M_BASE__)
  say("thumbv8m.base ");
#elif defined(__ARM_ARCH_8_1M_MAIN__) || defined(__ARM_FEATURE_MVE)
  say("thumbv8.1m.main ");
#else
  say("thumbv8m.main ");
#endif
#ifdef __ARM_FEATURE_DSP
  say("dsp,");
#endif
#ifdef __ARM_FP
  enum { HasDoubles = (__ARM_FP & 8) != 0 };
  say(HasDoubles ? "vfp4d16sp,vfp3d16," : "vfp4d16sp,");
  // Not every compiler tells the later FPU from that of a Cortex-M4.
  if (LATEST_FPU_FEATURES != 0) {
    say(HasDoubles ? "fp-armv8d16sp,fp-armv8d16," : "fp-armv8d16sp,");
  }
#endif
#ifdef __ARM_FEATURE_MVE
  enum { HasFloatVectors = (__ARM_FEATURE_MVE & 2) != 0 };
  say(HasFloatVectors ? "mve,mve.fp," : "mve,");
#endif
}

static void synchronize(void) {
  __asm__ volatile("dsb\n isb" ::: "memory");
}

void whet_core_prepare(void) {
  enum { FloatsAndHelium = 0xf << 20, EachKindOfFault = 7 << 16 };
  if (HasThumb2) {
    HANDLER_CONTROL |= EachKindOfFault;  // Under TrustZone, a hard fault goes to the secure side.
    COPROCESSOR_ACCESS |= FloatsAndHelium;
    synchronize();
  }
}

void whet_core_spin(uint32_t rounds) {
  __asm__ volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(rounds)::"cc");
}

/// Code has arrived as data, so a core with caches may not see it yet.
static void publish_code(const struct WhetBoard* board) {
  enum { DataCacheIsOn = 1 << 16, CodeCacheIsOn = 1 << 17, LineBytes = 32 };
  if ((CONFIGURATION & DataCacheIsOn) != 0) {
    for (uint32_t offset = 0; offset < board->memory_bytes; offset += LineBytes) {
      CLEAN_DATA_LINE = (uintptr_t)board->memory + offset;
    }
  }
  synchronize();
  if ((CONFIGURATION & CodeCacheIsOn) != 0) {
    INVALIDATE_CODE_CACHE = 0;
  }
}

void whet_core_call_on_stack(void (*function)(void), uint32_t stack_top);
/// Returns from that, wherever the core is.
void whet_core_resume(void);
void whet_core_trap(void);
uint32_t whet_core_own_stack;

// In the instructions that even a Cortex-M0 has.
__asm__(
    "  .syntax unified\n"
    "  .pushsection .text.whet_core, \"ax\", %progbits\n"
    "  .global whet_core_call_on_stack, whet_core_resume, whet_core_trap\n"
    "  .thumb_func\n"
    "whet_core_call_on_stack:\n"
    "  push {r4-r7, lr}\n"
    "  mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11\n"
    "  push {r4-r7}\n"
    "  ldr r2, =whet_core_own_stack\n"
    "  mov r3, sp\n"
    "  str r3, [r2]\n"
    "  mov sp, r1\n"
    "  blx r0\n"
    "  .thumb_func\n"
    "whet_core_resume:\n"
    "  ldr r2, =whet_core_own_stack\n"
    "  ldr r3, [r2]\n"
    "  mov sp, r3\n"
    "  pop {r4-r7}\n"
    "  mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7\n"
    "  pop {r4-r7, pc}\n"
    // Bit 2 of the link register tells which stack has the registers that the exception saved.
    "  .thumb_func\n"
    "whet_core_trap:\n"
    "  mrs r0, msp\n"
    "  mov r1, lr\n"
    "  lsls r1, r1, #29\n"
    "  bpl 1f\n"
    "  mrs r0, psp\n"
    "1:ldr r1, =whet_core_take_exception\n"
    "  bx r1\n"
    "  .ltorg\n"
    "  .popsection\n");

struct SavedRegisters {
  uint32_t others[6];
  uint32_t program_counter;
  uint32_t status;
};

__attribute__((used)) void whet_core_take_exception(struct SavedRegisters* saved) {
  enum { SysTick = 15, StackWasAligned = 1 << 9, IsThumb = 1 << 24 };
  uint32_t exception;
  __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
  if (exception != SysTick || whet_firmware_is_overdue()) {
    whet_firmware_abandon(exception == SysTick ? WhetHung : WhetFaulted, saved->program_counter);
    saved->program_counter = (uintptr_t)whet_core_resume & ~1U;
    saved->status = (saved->status & StackWasAligned) | IsThumb;
  }
}

/// The core's own exceptions, aligned for as many interrupts as it could have.
#define FOUR_TRAPS whet_core_trap, whet_core_trap, whet_core_trap, whet_core_trap
__attribute__((aligned(2048))) static void (*const vectors[])(void) = {FOUR_TRAPS, FOUR_TRAPS,
                                                                       FOUR_TRAPS, FOUR_TRAPS};

static void set_tick(uint32_t reload, uint32_t control) {
  TICK_CONTROL = 0;
  TICK_RELOAD = reload;
  TICK_VALUE = 0;
  TICK_CONTROL = control;
}

struct StackLimits {
  uint32_t main;
  uint32_t process;
};

/// Returns those that held before. Only ARMv8-M has any.
static struct StackLimits set_stack_limits(struct StackLimits limits) {
  struct StackLimits before = limits;
#if __ARM_ARCH >= 8
  __asm__ volatile("mrs %0, msplim\n mrs %1, psplim\n msr msplim, %2\n msr psplim, %3"
                   : "=&r"(before.main), "=&r"(before.process)
                   : "r"(limits.main), "r"(limits.process));
#endif
  return before;
}

void whet_core_guard(const struct WhetBoard* board, const struct WhetCall* call,
                     void (*function)(void)) {
  enum { LongestTick = 0xffffff, InterruptsByCoreClock = 7 };
  const uint32_t banks = HasThumb2 ? (INTERRUPT_BANKS_LESS_ONE % MostInterruptBanks) + 1 : 1;
  uint32_t enabled[MostInterruptBanks];
  for (uint32_t bank = 0; bank < banks; ++bank) {
    enabled[bank] = ENABLE_INTERRUPTS(bank);
    DISABLE_INTERRUPTS(bank) = enabled[bank];
  }
  const uint32_t own_vectors = VECTOR_TABLE;
  const uint32_t own_reload = TICK_RELOAD;
  const uint32_t own_control = TICK_CONTROL;

  const struct StackLimits own_limits = set_stack_limits((struct StackLimits){0, 0});

  publish_code(board);
  VECTOR_TABLE = (uintptr_t)vectors;
  // A Cortex-M0 cannot move its table, so a tick would go to the board's own handler.
  set_tick(LongestTick, VECTOR_TABLE == (uintptr_t)vectors ? InterruptsByCoreClock : 0);
  synchronize();
  whet_core_call_on_stack(function, call->stack_top);

  set_tick(own_reload, own_control);
  set_stack_limits(own_limits);
  VECTOR_TABLE = own_vectors;
  for (uint32_t bank = 0; bank < banks; ++bank) {
    ENABLE_INTERRUPTS(bank) = enabled[bank];
  }
}

#endif
