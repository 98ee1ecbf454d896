# whet_precompile(NAME header...) parses headers once, for all that pass NAME to REUSE_FROM.
function(whet_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
endfunction()

find_package(fmt REQUIRED GLOBAL)
whet_precompile(whet_standard_headers)

# whet_layer(NAME [LAYERS earlier...] [PRIVATE library...])
#
# Makes the static library whet_NAME from the sources under lib/NAME.
function(whet_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LAYERS;PRIVATE")
  list(FIND WHET_LAYERS ${name} own_position)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(whet_${name} STATIC ${sources})
  target_include_directories(whet_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
  target_link_libraries(whet_${name} PRIVATE ${arg_PRIVATE})
  target_precompile_headers(whet_${name} REUSE_FROM whet_standard_headers)
  foreach(used IN LISTS arg_LAYERS)
    list(FIND WHET_LAYERS ${used} position)
    if(position EQUAL -1 OR NOT position LESS own_position)
      message(FATAL_ERROR "The layer ${name} may not link ${used}")
    endif()
    target_link_libraries(whet_${name} PUBLIC whet_${used})
  endforeach()
endfunction()

find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
add_library(whet_llvm INTERFACE)
target_include_directories(whet_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(whet_llvm INTERFACE LLVM)

# Code for other machines is compiled by LLVM's own Clang, whichever compiler builds whet. Only that
# one writes bitcode that LLVM is sure to read.
find_program(WHET_CROSS_CLANG clang-${LLVM_VERSION_MAJOR} HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# whet_embed(TARGET FUNCTION file...) gives a target a function that returns the files' bytes.
function(whet_embed target function)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${function}.cpp DEPENDS ${script} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${ARGN}" -P ${script} VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()
