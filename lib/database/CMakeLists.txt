find_package(simdjson REQUIRED)
whet_layer(database LAYERS target workload PRIVATE simdjson::simdjson)
