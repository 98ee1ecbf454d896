whet_test(database whet_database)
