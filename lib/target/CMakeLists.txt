whet_layer(target LAYERS support PRIVATE whet_llvm)
