whet_test(measure whet_measure)
add_dependencies(test_measure whet-worker)
