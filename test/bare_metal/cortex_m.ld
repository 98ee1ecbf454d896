/* The build defines `flash`. Both boards have 4 MB of RAM at 0x21000000. */
ENTRY(reset)

SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text flash : { *(.text*) *(.rodata*) }
  .data : { *(.data*) *(.bss*) }
  /DISCARD/ : { *(.ARM.exidx*) }
}
ASSERT(SIZEOF(.data) == 0, "a model for a microcontroller must have no writable data")

stack_bottom = 0x21000000;
stack_top = stack_bottom + 128K;
free_memory = stack_top;
