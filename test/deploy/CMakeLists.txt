whet_test(deploy whet_deploy)
