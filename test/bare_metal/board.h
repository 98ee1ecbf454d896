// What the harness needs from a board, and what the board calls once it has started.
#pragma once

/// From the linker script. The stack grows down from its top, and the free memory up from there.
extern unsigned char stack_bottom[], stack_top[], free_memory[];

void board_print(const char* text);
/// Ends the emulator.
[[noreturn]] void board_stop(void);

[[noreturn]] void harness(void);
