find_package(Catch2 REQUIRED)

add_library(whet_test_main STATIC common/main.cpp)
target_include_directories(whet_test_main PUBLIC common)
target_link_libraries(whet_test_main PUBLIC Catch2::Catch2 whet_support)
target_compile_definitions(whet_test_main PUBLIC
  WHET_CATCH_VERSION=${Catch2_VERSION_MAJOR}
  WHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  WHET_BINARY_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# Tests spend their time in whet's libraries; optimizing the test code only slows the build.
add_compile_options(-O0)
target_compile_options(whet_test_main PRIVATE -O0)

# whet_test(NAME library...) makes the program test_NAME from the sources of the calling folder.
function(whet_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE whet_test_main ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(folder IN LISTS WHET_LAYERS ITEMS cli)
  add_subdirectory(${folder})
endforeach()
