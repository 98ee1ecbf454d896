whet_test(lower whet_test_kit)
