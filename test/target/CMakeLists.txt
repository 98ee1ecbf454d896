whet_test(target whet_target)
