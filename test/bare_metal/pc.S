// Firmware for Bochs's PC, in place of a BIOS: from reset to 64-bit mode with AVX-512 enabled.
// Bochs has put the harness and the model in memory at `payload`.

#define ROM 0xf0000
#define PAGE_TABLES 0x1000  // Three levels of 4 KB each, which map the first gigabyte to itself.
#define PRESENT_WRITABLE 0x03
#define HUGE_PAGE 0x80
#define CODE_32 0x08
#define CODE_64 0x10
#define DATA 0x18

        .section .rom, "ax"
rom:
        .code16
real_mode:
        lgdtl   %cs:descriptor_table - rom
        mov     $0x11, %eax                     // Protection on, caches on.
        mov     %eax, %cr0
        ljmpl   $CODE_32, $ROM + protected_mode - rom

        .code32
protected_mode:
        mov     $DATA, %eax
        mov     %eax, %ds
        mov     %eax, %es
        mov     %eax, %ss

        // Bochs 2.7 loads a RAM image as one run of host memory, but hands that memory out in
        // order of first use. So the image must be used first, and in order.
        mov     $payload, %esi
1:      mov     (%esi), %eax
        add     $4096, %esi
        cmp     $stack_bottom, %esi
        jb      1b

        mov     $PAGE_TABLES, %edi
        mov     %edi, %cr3
        xor     %eax, %eax
        mov     $3 * 4096 / 4, %ecx
        rep stosl
        movl    $PAGE_TABLES + 0x1000 + PRESENT_WRITABLE, PAGE_TABLES
        movl    $PAGE_TABLES + 0x2000 + PRESENT_WRITABLE, PAGE_TABLES + 0x1000
        mov     $HUGE_PAGE + PRESENT_WRITABLE, %eax
2:      mov     %eax, PAGE_TABLES + 0x2000(, %ecx, 8)
        add     $2 << 20, %eax
        inc     %ecx
        cmp     $512, %ecx
        jb      2b

        mov     $0x40620, %eax                  // OSXSAVE, OSXMMEXCPT, OSFXSR and PAE.
        mov     %eax, %cr4
        mov     $0xc0000080, %ecx               // Long mode, in EFER.
        rdmsr
        or      $0x100, %eax
        wrmsr
        mov     $0x80000013, %eax               // Paging on.
        mov     %eax, %cr0
        ljmp    $CODE_64, $long_mode

        .balign 8
descriptors:
        .quad   0, 0x00cf9b000000ffff, 0x00af9b000000ffff, 0x00cf93000000ffff
descriptor_table:
        .word   descriptor_table - descriptors - 1
        .long   ROM + descriptors - rom

        .org    0xfff0
        .code16
        .globl  reset
reset:
        ljmp    $ROM >> 4, $real_mode - rom
        .org    0x10000

        .text
        .code64
long_mode:
        xor     %ecx, %ecx
        xor     %edx, %edx
        mov     $0xe7, %eax                     // The state of x87, SSE, AVX and AVX-512.
        xsetbv
        mov     $stack_top, %esp
        call    harness

        .globl  board_print
board_print:
        mov     $0xe9, %edx                     // Bochs copies this port to its stdout.
1:      cmpb    $0, (%rdi)
        je      2f
        mov     (%rdi), %al
        out     %al, %dx
        inc     %rdi
        jmp     1b
2:      ret

        .globl  board_stop
board_stop:
        mov     $0x8900, %edx
        mov     $shutdown, %esi
        mov     $8, %ecx
        rep outsb
        hlt
shutdown:
        .ascii  "Shutdown"
