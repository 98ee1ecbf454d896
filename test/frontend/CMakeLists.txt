whet_test(frontend whet_frontend)
