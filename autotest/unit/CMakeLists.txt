pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# <stage>/test_<subject>.c tests the library od_<stage>, and becomes test_<stage>_<subject>.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${sources})
  string(REGEX MATCH "^(.+)/test_(.+)\\.c$" matched ${source})
  set(name test_${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE od_${CMAKE_MATCH_1} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT PROJ_NETWORK=OFF)
endforeach()
