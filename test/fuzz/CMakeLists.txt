# whet_fuzzer(NAME library...) makes the libFuzzer program fuzz_NAME from NAME.cpp.
function(whet_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp main.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz_${name} PRIVATE WHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_precompile_headers(fuzz_${name} REUSE_FROM whet_standard_headers)
endfunction()

whet_fuzzer(model whet_frontend)
whet_fuzzer(log whet_database)
whet_fuzzer(trace whet_frontend whet_lower)
whet_fuzzer(target whet_target)
