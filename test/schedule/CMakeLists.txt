whet_test(schedule whet_test_kit)
