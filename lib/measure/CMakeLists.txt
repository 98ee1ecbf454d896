whet_layer(measure LAYERS support)
