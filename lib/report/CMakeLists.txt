whet_layer(report LAYERS database)
