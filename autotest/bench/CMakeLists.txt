# The programs of scripts/bench.
add_executable(plain_read plain_read.c)
target_link_libraries(plain_read PRIVATE PkgConfig::GDAL)
add_executable(measure measure.c)
