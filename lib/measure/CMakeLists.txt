find_package(ZLIB REQUIRED)

whet_layer(measure LAYERS target workload PRIVATE ZLIB::ZLIB)
# For firmware/protocol.h.
target_include_directories(whet_measure PRIVATE ${PROJECT_SOURCE_DIR})

# The firmware for each of qemu's boards, which whet carries: see board/emulator.cpp.
set(firmware ${PROJECT_SOURCE_DIR}/firmware)
set(portable serve.c cortex_m.c riscv.c)
file(GLOB_RECURSE all_files CONFIGURE_DEPENDS ${firmware}/*)
set(images "")

# whet_firmware(NAME PORT FLASH RAM option...)
macro(whet_firmware name port flash ram)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${image} DEPENDS ${all_files}
    COMMAND ${WHET_CROSS_CLANG} ${ARGN} -std=c23 -O2 -Wall -Wextra -Wshadow -Werror -I.
            -ffreestanding -nostdlib -fuse-ld=lld -s -Tqemu/qemu.ld
            -Wl,-n,--defsym=flash=${flash},--defsym=ram=${ram}
            ${portable} qemu/semihosting.c qemu/${port} -o ${image}
    WORKING_DIRECTORY ${firmware} VERBATIM)
  list(APPEND images ${image})
endmacro()

whet_firmware(microbit microbit.c 0 0x20000000 --target=thumbv6m-none-eabi)
whet_firmware(mps2 mps.c 0 0x20000000 --target=thumbv7m-none-eabi)
whet_firmware(mps2_m7 mps.c 0 0x20000000 --target=thumbv7em-none-eabi -mfloat-abi=soft)
whet_firmware(mps3 mps.c 0 0x20000000 --target=thumbv8m.main-none-eabi)
whet_firmware(virt virt.c 0x80000000 0x80010000 --target=riscv32-none-elf -march=rv32imc_zicsr)

whet_embed(whet_measure embedded_firmware ${images})
