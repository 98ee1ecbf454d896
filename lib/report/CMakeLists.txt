whet_layer(report LAYERS deploy)
