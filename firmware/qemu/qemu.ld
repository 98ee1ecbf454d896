/* The build defines `flash` and `ram`. */
ENTRY(start)

SECTIONS {
  .text flash : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) }
  .bss ram (NOLOAD) : { *(.bss* .sbss*) }
  .data : { *(.data* .sdata*) }
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
ASSERT(SIZEOF(.data) == 0, "nothing would give the data its first values")

stack_top = ram + 16K;
