# fuzz_<target>.c is fuzzed by scripts/fuzz. In every build, a test runs it on corpus/<target>, which holds its
# seeds and each input that ever broke it.
foreach(target policy wkb stored text source answer json pages)
  add_executable(fuzz_${target} fuzz_${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE od_diff)
  if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer -static-libsan)
    set(once -runs=0)
  else()
    target_sources(fuzz_${target} PRIVATE replay.c)
  endif()
  add_test(NAME fuzz_${target} COMMAND fuzz_${target} ${once} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${target})
  set_tests_properties(fuzz_${target} PROPERTIES LABELS fuzz ENVIRONMENT PROJ_NETWORK=OFF)
endforeach()
