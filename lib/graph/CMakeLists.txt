whet_layer(graph LAYERS workload)
