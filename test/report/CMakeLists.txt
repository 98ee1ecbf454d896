whet_test(report whet_report)
