find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(whet ${sources})
target_link_libraries(whet PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# LLVM allocates so much that this compiles candidates a tenth faster. Sanitizers bring their own.
if(NOT WHET_SANITIZE AND NOT WHET_FUZZ)
  find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
  target_link_libraries(whet PRIVATE ${JEMALLOC_LIBRARY})
endif()
target_precompile_headers(whet REUSE_FROM whet_standard_headers)
foreach(layer IN LISTS WHET_LAYERS)
  target_link_libraries(whet PRIVATE whet_${layer})
endforeach()
set_source_files_properties(command_line.cpp man_page.cpp PROPERTIES COMPILE_DEFINITIONS
  "WHET_VERSION=\"${PROJECT_VERSION}\";WHET_LLVM_VERSION=\"${LLVM_PACKAGE_VERSION}\"")
