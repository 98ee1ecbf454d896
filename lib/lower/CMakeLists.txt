whet_layer(lower LAYERS schedule)
