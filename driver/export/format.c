#include "export/format.h"

#include <cpl_conv.h>

#include "base/error.h"

static const od_output_format FORMATS[] = {
    {"GPKG", "gpkg", .fid = "fid", .transactional = true},
    {"SQLite", "sqlite db", .fid = "ogc_fid", .transactional = true},
    {"PostgreSQL", "", .fid = "ogc_fid", .transactional = true},
    {"MySQL", "", .fid = "ogr_fid", .transactional = true},
    {"MSSQLSpatial", "", .fid = "ogr_fid", .transactional = true},
    {"OCI", "", .transactional = true},
    {"ESRI Shapefile", "shp dbf shz zip", .companions = "shp shx dbf prj cpg qix", .spills = true},
    {"GeoJSON", .endings = "geojson json"},
    {"GeoJSONSeq", .endings = "geojsonl geojsons"},
    {"JSONFG", .endings = ""},
    {"CSV", "csv tsv psv", .companions = "csvt", .spills = true},
    {"FlatGeobuf", .endings = "fgb"},
    {"Parquet", .endings = "parquet"},
    {"Arrow", .endings = "arrow arrows feather ipc"},
    {"OpenFileGDB", "gdb", .fid = "objectid"},
    {"GML", "gml", .companions = "xsd gfs"},
    {"PGDump", "sql", .fid = "ogc_fid"},
    {"XLSX", .endings = "xlsx"},
    {"ODS", .endings = "ods"},
    {"MapInfo File", "tab mif", .companions = "dat map id ind mid"},
    {"KML", .endings = "kml"},
    {"LIBKML", .endings = "kmz"},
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

const char *od_driver_of(const od_command *command)
{
    const od_output_format *format = od_output_format_of(command);
    return format ? format->driver : command->format;
}
