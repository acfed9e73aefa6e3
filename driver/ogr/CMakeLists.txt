# The library holds every stage and the driver. The plugin only registers that driver.
ogrdelta_stage(ogr SOURCES arrow.cpp commands.cpp dataset.cpp driver.cpp export.c host.c layer.cpp USES od_run)

get_property(stages GLOBAL PROPERTY OGRDELTA_STAGES)
list(TRANSFORM stages REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(ogrdelta SHARED ${objects})
target_link_libraries(ogrdelta PRIVATE ${stages} PUBLIC PkgConfig::GDAL)
target_include_directories(ogrdelta PUBLIC ${PROJECT_SOURCE_DIR}/include)
# It commits from an exit handler, so it must never be unloaded.
target_link_options(ogrdelta PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ogrdelta PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_library(ogr_DELTA MODULE plugin.c)
target_link_libraries(ogr_DELTA PRIVATE ogrdelta)
set_target_properties(ogr_DELTA PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gdalplugins)
