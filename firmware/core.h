// What serve.c and the file for a kind of core need of each other.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "protocol.h"
#include "whet_firmware.h"

/// Says the architecture that the firmware was compiled for, a space, and each feature with a
/// comma.
void whet_core_describe(void (*say)(const char* text));

/// Switches on the units that compute with floats and vectors.
void whet_core_prepare(void);

/// Runs two instructions for each round, and a few more.
void whet_core_spin(uint32_t rounds);

/// Calls `function` on the call's stack, with the board's interrupts off. It returns even if the
/// function faults or hangs, after telling whet_firmware_abandon().
void whet_core_guard(const struct WhetBoard* board, const struct WhetCall* call,
                     void (*function)(void));

/// Whether a call is running and has had its time. Asking keeps track of the counter's wraps.
bool whet_firmware_is_overdue(void);

void whet_firmware_abandon(enum WhetOutcome outcome, uint32_t address);
