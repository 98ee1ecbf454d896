find_package(nlohmann_json REQUIRED)
whet_test(cli whet_test_kit nlohmann_json::nlohmann_json)
add_dependencies(test_cli whet)
