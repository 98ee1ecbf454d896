whet_test(plan whet_test_kit)
