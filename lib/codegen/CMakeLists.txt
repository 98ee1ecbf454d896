whet_layer(codegen LAYERS lower PRIVATE whet_llvm)
