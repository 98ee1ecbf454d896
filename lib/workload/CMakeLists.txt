whet_layer(workload LAYERS support)
