find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(whet ${sources})
target_link_libraries(whet PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_precompile_headers(whet REUSE_FROM whet_standard_headers)
foreach(layer IN LISTS WHET_LAYERS)
  target_link_libraries(whet PRIVATE whet_${layer})
endforeach()
set_source_files_properties(command_line.cpp man_page.cpp PROPERTIES COMPILE_DEFINITIONS
  "WHET_VERSION=\"${PROJECT_VERSION}\";WHET_LLVM_VERSION=\"${LLVM_PACKAGE_VERSION}\"")
