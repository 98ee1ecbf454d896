whet_test(workload whet_workload)
