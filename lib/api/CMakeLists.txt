# libwhet.a: include/whet/whet.h, and the layers that it needs, in one archive. It is not a shared
# library because the layers are compiled for programs, with their model of thread-local storage.
add_library(whet_library STATIC whet.cpp)
set_target_properties(whet_library PROPERTIES OUTPUT_NAME whet EXPORT_NAME whet)
target_precompile_headers(whet_library REUSE_FROM whet_standard_headers)
target_include_directories(whet_library PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(whet_library PRIVATE $<BUILD_INTERFACE:fmt::fmt>)
foreach(layer IN LISTS WHET_LAYERS)
  target_sources(whet_library PRIVATE $<TARGET_OBJECTS:whet_${layer}>)
endforeach()

# What the layers link, by plain names, so that find_package(whet) need not find it all for a
# project that only compiles models.
target_link_directories(whet_library INTERFACE ${LLVM_LIBRARY_DIR})
target_link_libraries(whet_library INTERFACE
  -llldELF -llldCommon -lLLVM -lzstd -lz -lonnx_proto -lprotobuf -lsimdjson -ltbb
  -lspdlog -lfmt -lxxhash -pthread)
target_compile_features(whet_library INTERFACE cxx_std_17)
