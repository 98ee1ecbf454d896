find_library(LLD_ELF_LIBRARY lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(LLD_COMMON_LIBRARY lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_package(ZLIB REQUIRED)
whet_layer(codegen LAYERS plan
  PRIVATE ${LLD_ELF_LIBRARY} ${LLD_COMMON_LIBRARY} whet_llvm ${ZSTD_LIBRARY} ZLIB::ZLIB)

# The routines in C, as bitcode: see routines.h.
set(runtime ${CMAKE_CURRENT_SOURCE_DIR}/runtime)
file(GLOB routine_files CONFIGURE_DEPENDS RELATIVE ${runtime} runtime/*.c)
file(GLOB routine_headers CONFIGURE_DEPENDS runtime/*.h)
set(routine_options -std=c23 -O2 -Wall -Wextra -Wshadow -Wconversion -Werror
  -ffreestanding -nostdlibinc -fPIC -ffp-contract=off -fomit-frame-pointer -fno-stack-protector
  -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-jump-tables)
set(all_bitcode "")
foreach(file IN LISTS routine_files)
  cmake_path(GET file STEM name)
  foreach(bits 32 64)
    set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/${name}.${bits}.bc)
    # RISC-V stands in for all processors: it lays out structs as the others do, and it is the
    # strictest about how an integer argument fills its register.
    add_custom_command(OUTPUT ${bitcode} DEPENDS runtime/${file} ${routine_headers}
      COMMAND ${WHET_CROSS_CLANG} --target=riscv${bits}-unknown-elf ${routine_options}
              -emit-llvm -c ${file} -o ${bitcode}
      WORKING_DIRECTORY ${runtime} VERBATIM)
    list(APPEND all_bitcode ${bitcode})
  endforeach()
endforeach()
whet_embed(whet_codegen embedded_bitcode ${all_bitcode})
