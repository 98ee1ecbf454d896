whet_layer(database LAYERS target workload)
