whet_test(graph whet_graph)
