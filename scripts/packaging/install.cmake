# What `cmake --install` gives. The files find each other by relative paths, so the whole tree can be moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The folder for libraries, inside the prefix")
include(GNUInstallDirs)

# Built here too, so that the compiler's warnings and the linter reach it.
add_executable(ogrdelta_example EXCLUDE_FROM_ALL data/example.c)
target_link_libraries(ogrdelta_example PRIVATE ogrdelta)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(ogrdelta_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(ogrdelta ogrdelta_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ogrdelta ogrdelta_cli)
install(TARGETS ogr_DELTA DESTINATION ${CMAKE_INSTALL_LIBDIR}/gdalplugins)
install(FILES include/ogrdelta.h TYPE INCLUDE)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/ogrdelta.pc.in ogrdelta.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ogrdelta.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The manual's list of commands is taken from their help, which a build for another CPU cannot run.
if(CMAKE_CROSSCOMPILING)
  configure_file(apps/ogrdelta.1 ogrdelta.1 @ONLY)
else()
  add_custom_command(OUTPUT ogrdelta.1
    COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:ogrdelta_cli> -Dtemplate=${PROJECT_SOURCE_DIR}/apps/ogrdelta.1
            -DPROJECT_VERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_LIST_DIR}/manual.cmake
    DEPENDS ogrdelta_cli apps/ogrdelta.1 ${CMAKE_CURRENT_LIST_DIR}/manual.cmake VERBATIM)
  add_custom_target(ogrdelta_manual ALL DEPENDS ${PROJECT_BINARY_DIR}/ogrdelta.1)
endif()
install(FILES ${PROJECT_BINARY_DIR}/ogrdelta.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES apps/ogrdelta.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ogrdelta)

install(DIRECTORY data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ogrdelta
        FILES_MATCHING PATTERN policy.schema.json PATTERN *.qml REGEX "/data/[^/.]+$" EXCLUDE)
file(GLOB examples CONFIGURE_DEPENDS data/*/policy.yaml)
list(TRANSFORM examples REPLACE "/policy.yaml$" "")
install(DIRECTORY ${examples} DESTINATION ${CMAKE_INSTALL_DATADIR}/ogrdelta/examples
        REGEX "\\.store(-journal)?$|__pycache__" EXCLUDE)
install(FILES data/README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/ogrdelta/examples)
install(FILES README.md LICENSE data/example.c TYPE DOC)
install(FILES ${PROJECT_BINARY_DIR}/LICENSE.leaflet TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

# The Python packages look for the library three folders above their own, as both Debian and conda have it.
set(OGRDELTA_PYTHON_DIR lib/python3/dist-packages CACHE STRING "The folder for Python packages, inside the prefix")
install(DIRECTORY apps/python/src/ogrdelta apps/python/src/ogrdelta_cluster DESTINATION ${OGRDELTA_PYTHON_DIR}
        PATTERN __pycache__ EXCLUDE)
include(${CMAKE_CURRENT_LIST_DIR}/qgis.cmake)

# `cpack` in the build folder makes a .deb.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ogrdelta authors" CACHE STRING "The .deb's maintainer, as Name <address>")
set(CPACK_PACKAGE_DESCRIPTION
    "A GDAL driver and a command that compare each delivery of a vector layer with\nthe last, and hand on only the inserted, updated and deleted features.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS gdal-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgdal-dev, python3, qgis")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
list(GET GDAL_LINK_LIBRARIES 0 gdal_library)
get_filename_component(CPACK_OGRDELTA_GDAL_LIBDIR ${gdal_library} DIRECTORY)
set(CPACK_OGRDELTA_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
