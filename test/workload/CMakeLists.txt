whet_test(workload whet_test_kit)
