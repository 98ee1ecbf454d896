# What find_package(whet) reads. It gives the targets whet::program and whet::whet, which is the
# library of <whet/whet.h>, and the function below.
include(${CMAKE_CURRENT_LIST_DIR}/whet-targets.cmake)

# What a board needs to be whet's worker, beside a port: see whet_firmware.h there.
set(WHET_FIRMWARE_DIR ${CMAKE_CURRENT_LIST_DIR}/firmware)
file(GLOB WHET_FIRMWARE_SOURCES ${WHET_FIRMWARE_DIR}/*.c)

# whet_compile_model(NAME MODEL file [LOGS log...] [TARGET target...] [DIMS binding...]
#                    [STATES pair...] [THREADS count] [REQUIRE_TUNED] [RUNNER command] [NO_CHECK]
#                    [FLAGS flag...])
#
# Makes the static library NAME, with the header NAME.h. It is compiled again when the model, a log
# or whet changes, and checked if this machine or RUNNER can execute it. Each of DIMS is a --dim, as
# seq=1..512, and each of STATES a --state. FLAGS go to `whet compile` as they are.
function(whet_compile_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REQUIRE_TUNED;NO_CHECK" "MODEL;THREADS;RUNNER"
                        "LOGS;TARGET;DIMS;STATES;FLAGS")
  if(NOT DEFINED arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "whet_compile_model(${name} MODEL file ...) cannot take: ${ARGN}")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT DEFINED arg_TARGET)
    message(FATAL_ERROR "whet_compile_model(${name}) needs a TARGET when cross-compiling")
  endif()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(inputs "${model}")
  set(flags ${arg_FLAGS})
  foreach(log IN LISTS arg_LOGS)
    get_filename_component(log "${log}" ABSOLUTE)
    list(APPEND inputs "${log}")
    list(APPEND flags --db "${log}")
  endforeach()
  foreach(target IN LISTS arg_TARGET)
    list(APPEND flags --target "${target}")
  endforeach()
  foreach(binding IN LISTS arg_DIMS)
    list(APPEND flags --dim "${binding}")
  endforeach()
  foreach(pair IN LISTS arg_STATES)
    list(APPEND flags --state "${pair}")
  endforeach()
  if(DEFINED arg_THREADS)
    list(APPEND flags --threads ${arg_THREADS})
  endif()
  if(arg_REQUIRE_TUNED)
    list(APPEND flags --require-tuned)
  endif()
  if(DEFINED arg_RUNNER)
    list(APPEND flags --runner "${arg_RUNNER}")
  endif()
  if(arg_NO_CHECK)
    list(APPEND flags --no-check)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.whet")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${folder}/${name}.o" "${folder}/${name}.h"
    COMMAND whet::program compile "${model}" ${flags} -o "${folder}/${name}.o"
    DEPENDS ${inputs} whet::program
    COMMENT "Compiling the model ${name}" VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.o" "${folder}/${name}.h")
  target_include_directories(${name} INTERFACE "${folder}")

  # With no source to go by, CMake must be told which language's archiver to use.
  if(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  if(DEFINED arg_THREADS AND NOT arg_THREADS EQUAL 1)
    target_link_libraries(${name} INTERFACE -lgomp)
  endif()
endfunction()
