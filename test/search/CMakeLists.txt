whet_test(search whet_search)
