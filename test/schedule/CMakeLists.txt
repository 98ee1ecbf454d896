whet_test(schedule whet_schedule)
