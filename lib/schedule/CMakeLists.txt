whet_layer(schedule LAYERS target workload)
