// What the ports to qemu's boards share. lib/measure/board/emulator.cpp starts them.
#pragma once

#include "whet_firmware.h"

#define WORD_AT(address) (*(volatile uint32_t*)(address))

enum { MemoryBytes = 16 << 20 };

/// From qemu.ld. qemu clears the RAM, and there is no data that starts as anything else.
extern unsigned char stack_top[];

void start(void);

#ifndef __riscv
[[gnu::used, gnu::section(".start")]] static const struct {
  void* stack;
  void (*reset)(void);
} start_vectors = {stack_top, start};
#endif
