# The library that injection.py preloads.
add_library(inject MODULE inject.c)
target_link_libraries(inject PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(inject PROPERTIES C_VISIBILITY_PRESET default)
