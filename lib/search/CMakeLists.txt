find_package(TBB REQUIRED)
whet_layer(search LAYERS plan codegen database measure PRIVATE TBB::tbb)
