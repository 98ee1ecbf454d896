// What a vendor's library would give. This is for qemu's mps2-an386.
#pragma once

#include <stdint.h>

/// From board.ld. Under qemu, its loader puts a file there.
extern const uint8_t sensor_data[];

uint8_t board_receive(void);
void board_send(uint8_t byte);
uint32_t board_ticks(void);

/// Called once the memory, the FPU and the serial port are ready. The board resets if it returns.
int main(void);
