# cmake -DOUTPUT=file.cpp "-DBITCODE=NAME.BITS.bc;..." -P embed.cmake
#
# Writes the definition of embedded_bitcode(), which bitcode.h declares.
set(arrays "")
set(rows "")
foreach(path IN LISTS BITCODE)
  string(REGEX MATCH "([^/]+)\\.([0-9]+)\\.bc$" _ ${path})
  set(name ${CMAKE_MATCH_1})
  set(bits ${CMAKE_MATCH_2})
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  string(APPEND arrays "  static constexpr unsigned char ${name}_${bits}[] = {${bytes}};\n")
  string(APPEND rows "      {\"${name}\", ${bits}, ${name}_${bits}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"bitcode.h\"

std::span<const whet::codegen::Bitcode> whet::codegen::embedded_bitcode() {
${arrays}  static constexpr Bitcode files[] = {
${rows}  };
  return files;
}
")
