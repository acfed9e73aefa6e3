#include "export/format.h"

#include <cpl_conv.h>

#include "base/error.h"

static const od_output_format FORMATS[] = {
    {"GPKG", "gpkg", true},
    {"SQLite", "sqlite db", true},
    {"PostgreSQL", "", true},
    {"MySQL", "", true},
    {"MSSQLSpatial", "", true},
    {"OCI", "", true},
    {"ESRI Shapefile", "shp dbf shz zip", false},
    {"GeoJSON", "geojson json", false},
    {"GeoJSONSeq", "geojsonl geojsons", false},
    {"JSONFG", "", false},
    {"CSV", "csv tsv psv", false},
    {"FlatGeobuf", "fgb", false},
    {"Parquet", "parquet", false},
    {"Arrow", "arrow arrows feather ipc", false},
    {"OpenFileGDB", "gdb", false},
    {"GML", "gml", false},
    {"PGDump", "sql", false},
    {"XLSX", "xlsx", false},
    {"ODS", "ods", false},
    {"MapInfo File", "tab mif", false},
    {"KML", "kml", false},
    {"LIBKML", "kmz", false},
};

const od_output_format *od_output_format_of(const od_command *command)
{
    const char *output = command->output ? command->output : "", *driver = command->format;
    const char *dot = strrchr(CPLGetFilename(output), '.');
    if (!driver && (STARTS_WITH_CI(output, "PG:") || STARTS_WITH_CI(output, "postgresql://")))
        driver = "PostgreSQL";
    if (!driver && !dot)
        driver = "ESRI Shapefile";
    for (size_t i = 0; i < OD_COUNT(FORMATS); i++)
        if (driver ? EQUAL(driver, FORMATS[i].driver)
                   : od_words_hold(FORMATS[i].endings, dot + 1, strlen(dot + 1)))
            return &FORMATS[i];
    return NULL;
}
