find_package(TBB REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
whet_layer(deploy LAYERS frontend search PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
