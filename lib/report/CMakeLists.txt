find_package(nlohmann_json REQUIRED)
whet_layer(report LAYERS deploy PRIVATE nlohmann_json::nlohmann_json)
