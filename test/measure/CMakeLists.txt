whet_test(measure whet_measure)
