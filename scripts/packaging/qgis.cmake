# The QGIS plugin: installed where a QGIS of the same prefix finds it, and as ogrdelta_qgis.zip for any other.
set(plugin ${PROJECT_SOURCE_DIR}/apps/qgis/ogrdelta_qgis)
set(package ${PROJECT_SOURCE_DIR}/apps/python/src/ogrdelta)
configure_file(${plugin}/metadata.txt.in qgis/metadata.txt @ONLY)
file(GLOB plugin_files CONFIGURE_DEPENDS ${plugin}/*.py ${plugin}/*.ui data/*.qml)
file(GLOB package_files CONFIGURE_DEPENDS ${package}/*.py)
list(APPEND plugin_files ${PROJECT_BINARY_DIR}/qgis/metadata.txt ${PROJECT_SOURCE_DIR}/LICENSE)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/ogrdelta_qgis.zip WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/qgis
  COMMAND ${CMAKE_COMMAND} -E rm -rf ogrdelta_qgis
  COMMAND ${CMAKE_COMMAND} -E make_directory ogrdelta_qgis/python/ogrdelta
  COMMAND ${CMAKE_COMMAND} -E copy ${plugin_files} ogrdelta_qgis
  COMMAND ${CMAKE_COMMAND} -E copy ${package_files} ogrdelta_qgis/python/ogrdelta
  COMMAND ${CMAKE_COMMAND} -E tar cf ../ogrdelta_qgis.zip --format=zip ogrdelta_qgis
  DEPENDS ${plugin_files} ${package_files} VERBATIM)
add_custom_target(ogrdelta_qgis ALL DEPENDS ${PROJECT_BINARY_DIR}/ogrdelta_qgis.zip)

set(plugin_dir share/qgis/python/plugins/ogrdelta_qgis)
install(FILES ${plugin_files} DESTINATION ${plugin_dir})
cmake_path(RELATIVE_PATH OGRDELTA_PYTHON_DIR BASE_DIRECTORY ${plugin_dir} OUTPUT_VARIABLE plugin_to_python)
file(CREATE_LINK ${plugin_to_python} ${PROJECT_BINARY_DIR}/qgis/python SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/qgis/python DESTINATION ${plugin_dir})

# Every QGIS looks in its user's profile, which lies in ~/.local.
install(CODE "set(plugin_dir ${plugin_dir})")
install(CODE [[
  if(CMAKE_INSTALL_PREFIX STREQUAL "$ENV{HOME}/.local")
    set(profile "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/QGIS/QGIS3/profiles/default/python/plugins")
    file(MAKE_DIRECTORY "${profile}")
    file(REMOVE_RECURSE "${profile}/ogrdelta_qgis")
    file(CREATE_LINK ../../../../../../../${plugin_dir} "${profile}/ogrdelta_qgis" SYMBOLIC)
  endif()
]])
