whet_test(graph whet_test_kit)
