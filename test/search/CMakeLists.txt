whet_test(search whet_test_kit)
