whet_layer(plan LAYERS graph lower)
