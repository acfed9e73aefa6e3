# commands/<name>.c defines cli_<name>, and becomes `ogrdelta <name>`.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} commands/*.c)
list(TRANSFORM commands REPLACE "commands/(.+)\\.c" "COMMAND(\\1)" OUTPUT_VARIABLE listed)
list(JOIN listed "\n" listed)
file(CONFIGURE OUTPUT commands.inc CONTENT "${listed}\n")

add_executable(ogrdelta_cli arguments.c lines.c log_history.c main.c summary.c terminal.c translate.c ${commands}
               ${PROJECT_SOURCE_DIR}/driver/export/command.c ${PROJECT_SOURCE_DIR}/driver/export/delta_json.c)
target_include_directories(ogrdelta_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ogrdelta_cli PRIVATE ogrdelta od_base PkgConfig::SQLITE)
set_target_properties(ogrdelta_cli PROPERTIES OUTPUT_NAME ogrdelta RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A folder here adds to the command, or builds a program of its own.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
