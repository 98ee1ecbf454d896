whet_layer(measure LAYERS target)
