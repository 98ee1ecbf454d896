/* The image is the firmware's 64 KB, and then what goes into RAM. */
ENTRY(reset)

SECTIONS {
  .rom 0xf0000 : { *(.rom) }
  payload = .;
  .text : { *(.text*) *(.rodata*) *(.data*) *(.got*) *(.bss*) }
  stack_bottom = ALIGN(4K);
  /DISCARD/ : { *(.eh_frame) }
}

stack_top = stack_bottom + 128K;
free_memory = stack_top;
