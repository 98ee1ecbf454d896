find_package(TBB REQUIRED)
whet_layer(search LAYERS graph codegen database measure PRIVATE TBB::tbb)
