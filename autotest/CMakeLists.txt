# The tests must use the programs and the Python bindings of the GDAL that the plugin is built for,
# which need not be the first on PATH.
list(GET GDAL_LINK_LIBRARIES 0 gdal_library)
get_filename_component(gdal_libraries ${gdal_library} DIRECTORY)
find_program(OGRDELTA_OGR2OGR ogr2ogr HINTS ${gdal_libraries}/../bin ${gdal_libraries}/../../bin)
get_filename_component(gdal_programs ${OGRDELTA_OGR2OGR} DIRECTORY)
find_program(OGRDELTA_PYTHON python3 HINTS ${gdal_programs} DOC "A Python with GDAL's bindings and pytest")

# scripts/sanitize names the runtime. Python and ogr2ogr are not built with it, so they preload it.
set(OGRDELTA_SANITIZER "" CACHE FILEPATH "The shared runtime of the sanitizer that is in use")
set(pytest_environment OGRDELTA_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
if(OGRDELTA_SANITIZER)
  list(APPEND pytest_environment LD_PRELOAD=${OGRDELTA_SANITIZER} LSAN_OPTIONS=detect_leaks=0)
endif()

# A test that belongs to one GDAL carries a marker of pytest.ini, and is left out where that is off.
if(OGRDELTA_SANITIZER)
  set(markers_on "")
elseif(EXISTS ${gdal_programs}/../conda-meta)
  set(markers_on parquet pyogrio dask)
elseif(EXISTS /etc/debian_version)
  set(markers_on qgis deb chromium)
endif()
if(GDAL_VERSION VERSION_GREATER_EQUAL 3.13)
  list(APPEND markers_on gdal_cli)
endif()

# Says so now, and in CTest's list of the tests that did not run.
macro(switch_off marker reason)
  list(APPEND markers_off ${marker})
  message(NOTICE "The tests marked ${marker} are switched off: ${reason}")
  add_test(NAME marked_${marker} COMMAND ${CMAKE_COMMAND} -E false)
  set_tests_properties(marked_${marker} PROPERTIES DISABLED ON)
endmacro()

set(markers_off "")
foreach(marker parquet pyogrio dask gdal_cli qgis deb chromium)
  string(TOUPPER OGRDELTA_TEST_${marker} switch)
  if(marker IN_LIST markers_on)
    option(${switch} "Run the tests marked ${marker}" ON)
  else()
    option(${switch} "Run the tests marked ${marker}" OFF)
  endif()
  if(NOT ${switch})
    switch_off(${marker} "${switch} is OFF")
  endif()
endforeach()
get_filename_component(real_data ${PROJECT_SOURCE_DIR}/../shared/real ABSOLUTE)
set(OGRDELTA_REAL_DATA ${real_data} CACHE PATH "Real deliveries, which are no part of the project")
if(NOT EXISTS ${OGRDELTA_REAL_DATA})
  switch_off(real_data "there is no folder ${OGRDELTA_REAL_DATA}")
endif()
list(JOIN markers_off "|" markers_off)

# Read by support/build.py.
file(CONFIGURE OUTPUT settings.ini CONTENT [[
[gdal]
version = ${GDAL_VERSION}
programs = ${gdal_programs}
plugins = ${gdal_libraries}/gdalplugins
[tests]
markers_off = ${markers_off}
real_data = ${OGRDELTA_REAL_DATA}
sanitizer = ${OGRDELTA_SANITIZER}
]])

# Each folder with a test_*.py is one CTest test, unless all of its files are marked for another GDAL.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(module ${modules})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${module})
  file(STRINGS ${module} left_out REGEX "^pytestmark = .*mark\\.(${markers_off})([^a-z_]|$)")
  get_filename_component(suite ${module} DIRECTORY)
  if(NOT (markers_off AND left_out) AND NOT TEST ${suite})
    add_test(NAME ${suite} COMMAND ${OGRDELTA_PYTHON} -m pytest -q ${suite}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${suite} PROPERTIES LABELS pytest TIMEOUT 900 COST 10 ENVIRONMENT "${pytest_environment}")
  endif()
endforeach()

# What only the tests need does not stop the build. It fails the test run.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(NOTICE "cmocka is missing, so the C unit tests are not built, and a test run will fail")
  add_test(NAME cmocka_is_installed COMMAND ${CMAKE_COMMAND} -E false)
endif()
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  file(STRINGS ${list} needs_cmocka REGEX "PkgConfig::CMOCKA")
  if(CMOCKA_FOUND OR NOT needs_cmocka)
    add_subdirectory(${folder})
  endif()
endforeach()
