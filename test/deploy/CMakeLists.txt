whet_test(deploy whet_test_kit onnx onnx_proto)
find_path(WHET_ONNX_TEST_DATA node/test_abs/model.onnx PATHS /usr/share/libonnx-testdata/data REQUIRED)
target_compile_definitions(test_deploy PRIVATE WHET_ONNX_TEST_DATA="${WHET_ONNX_TEST_DATA}")
set_tests_properties(deploy PROPERTIES COST 1000)  # The longest starts first.
