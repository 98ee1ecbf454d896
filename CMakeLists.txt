cmake_minimum_required(VERSION 3.25)
project(whet VERSION 0.1.0 DESCRIPTION "An autotuner for neural networks" LANGUAGES C CXX)

option(WHET_WERROR "Treat warnings as errors" OFF)
option(WHET_TESTS "Build the tests" ON)
option(WHET_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(WHET_FUZZ "Build the fuzzers too, with those sanitizers (needs Clang)" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)

# Each layer may link only those before it; whet_layer() enforces that.
set(WHET_LAYERS
    support target workload graph frontend schedule lower plan codegen
    database measure search deploy report)
foreach(layer IN LISTS WHET_LAYERS)
  add_subdirectory(lib/${layer})
endforeach()
add_subdirectory(lib/api)
add_subdirectory(apps/whet-worker)
add_subdirectory(apps/whet)

if(WHET_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(WHET_FUZZ)
  add_subdirectory(test/fuzz)
endif()
include(cmake/Install.cmake)
