/* Arm's MPS2 board, with no more memory than a small chip has. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 1M
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
ENTRY(board_start)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  .bss (NOLOAD) : { zeros_start = .; *(.bss*) zeros_end = .; } > ram
}
sensor_data = 0x21000000;
data_in_flash = LOADADDR(.data);
stack_top = ORIGIN(ram) + LENGTH(ram);
