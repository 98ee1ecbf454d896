whet_test(codegen whet_test_kit whet_llvm)
target_include_directories(test_codegen PRIVATE ${PROJECT_SOURCE_DIR}/lib/codegen)
