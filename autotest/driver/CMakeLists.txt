# The library once more, as it is built where there is no glibc: only os/exit.c is compiled again.
get_property(folders GLOBAL PROPERTY OGRDELTA_FOLDERS)
get_target_property(objects ogrdelta SOURCES)
list(TRANSFORM objects REPLACE "(.*:od_os>)" "$<FILTER:\\1,EXCLUDE,/exit\\\\.c>")
add_library(without_on_exit SHARED ${objects} ${PROJECT_SOURCE_DIR}/driver/os/exit.c)
target_compile_definitions(without_on_exit PRIVATE OD_WITHOUT_ON_EXIT)
target_link_libraries(without_on_exit PRIVATE ${folders})
set_target_properties(without_on_exit PROPERTIES OUTPUT_NAME ogrdelta SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINKER_LANGUAGE CXX)
