find_package(TBB REQUIRED)
whet_layer(deploy LAYERS frontend search PRIVATE TBB::tbb)
