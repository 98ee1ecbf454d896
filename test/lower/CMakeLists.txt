whet_test(lower whet_lower)
