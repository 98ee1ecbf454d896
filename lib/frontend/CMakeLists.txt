whet_layer(frontend LAYERS graph)
