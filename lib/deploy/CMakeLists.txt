find_package(TBB REQUIRED)
whet_layer(deploy LAYERS search PRIVATE TBB::tbb)
