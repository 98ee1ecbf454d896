whet_test(frontend whet_frontend whet_tflite_schema)

# ONNX's library parses the text form in which the tests write their models.
target_link_libraries(test_frontend PRIVATE onnx)
find_path(WHET_ONNX_TEST_DATA node/test_abs/model.onnx PATHS /usr/share/libonnx-testdata/data REQUIRED)
target_compile_definitions(test_frontend PRIVATE WHET_ONNX_TEST_DATA="${WHET_ONNX_TEST_DATA}")
