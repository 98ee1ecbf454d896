# cmake -DFUNCTION=NAME "-DFILES=FILE;..." -P embed.cmake
#
# Writes NAME.cpp, which defines one of the functions that whet/support/embedded.h describes.
set(arrays "")
set(rows "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${digits})
  string(APPEND arrays "  static constexpr char ${array}[] = \"${bytes}\";\n")
  string(APPEND rows "      {\"${name}\", {${array}, sizeof(${array}) - 1}},\n")
endforeach()
file(WRITE ${FUNCTION}.cpp "#include \"whet/support/embedded.h\"

namespace whet {
EmbeddedFiles ${FUNCTION}() {
${arrays}  return {
${rows}  };
}
}  // namespace whet
")
