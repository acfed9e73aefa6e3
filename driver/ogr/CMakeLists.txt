# The library holds every folder and the driver. The plugin only registers that driver.
get_property(folders GLOBAL PROPERTY OGRDELTA_FOLDERS)
list(TRANSFORM folders REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(ogrdelta SHARED ${objects})
target_link_libraries(ogrdelta PRIVATE ${folders} PUBLIC PkgConfig::GDAL)
target_include_directories(ogrdelta PUBLIC ${PROJECT_SOURCE_DIR}/include)
# It commits from an exit handler, so it must never be unloaded.
target_link_options(ogrdelta PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ogrdelta PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The plugin loads the library by itself, once it has seen that the host's GDAL is the right one.
add_library(ogr_DELTA MODULE plugin.c ../os/loader.c)
target_link_libraries(ogr_DELTA PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(ogr_DELTA PRIVATE .. $<TARGET_PROPERTY:ogrdelta,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(ogr_DELTA PRIVATE OGRDELTA_SOVERSION=${PROJECT_VERSION_MAJOR})
add_dependencies(ogr_DELTA ogrdelta)
set_target_properties(ogr_DELTA PROPERTIES PREFIX "" BUILD_RPATH ${PROJECT_BINARY_DIR}/lib
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gdalplugins)
