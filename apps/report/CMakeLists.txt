# Joins data/report and Leaflet into one page, which page.inc holds as bytes.
include(leaflet.cmake)

# Appends files of data/report to a variable. A browser drops carriage returns before it takes a digest.
function(append_files variable)
  set(text "${${variable}}")
  foreach(name ${ARGN})
    set(path ${PROJECT_SOURCE_DIR}/data/report/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} part)
    string(APPEND text "${part}")
  endforeach()
  string(REPLACE "\r" "" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

set(script "${leaflet_script}\n(function () {\n\"use strict\";\n")
# start.js calls this function for each view of a dataset.
string(APPEND script "function showView(data) {\n")
append_files(script data.js dom.js words.js overview.js layers.js approve.js shapes.js map.js changes.js main.js)
string(APPEND script "return view;\n}\n")
append_files(script start.js)
string(APPEND script "})();\n")
set(style "${leaflet_style}\n")
append_files(style style.css)
string(REPLACE "&" "&amp;" licence "${leaflet_licence}")
string(REPLACE "<" "&lt;" licence "${licence}")
append_files(page page.html)
string(CONFIGURE "${page}" page @ONLY)

string(SHA256 script_digest "${script}")
string(SHA256 style_digest "${style}")
string(COMPARE NOTEQUAL "${leaflet_script}" "" has_leaflet)
string(HEX "${page}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT page.inc CONTENT [[
#define HAS_LEAFLET ${has_leaflet}
#define SCRIPT_DIGEST "${script_digest}"
#define STYLE_DIGEST "${style_digest}"
static const unsigned char PAGE[] = {
${bytes}0};
]])
if(has_leaflet)
  file(WRITE ${PROJECT_BINARY_DIR}/LICENSE.leaflet "${leaflet_licence}")
endif()

target_sources(ogrdelta_cli PRIVATE data.c hidden.c report.c rows.c sample.c shapes.c values.c)
target_include_directories(ogrdelta_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
