whet_test(support whet_support)
