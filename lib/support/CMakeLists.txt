find_package(spdlog REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
whet_layer(support PRIVATE spdlog::spdlog ${XXHASH_LIBRARY} whet_llvm)
target_link_libraries(whet_support PUBLIC fmt::fmt)
