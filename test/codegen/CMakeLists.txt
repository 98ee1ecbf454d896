whet_test(codegen whet_codegen)
