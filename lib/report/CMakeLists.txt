whet_layer(report LAYERS support)
