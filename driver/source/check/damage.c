#include "base/ascii.h"
#include "base/min_max.h"
#include "source/internal.h"
#include "source/locate/dataset_name.h"
#include "source/read/flatgeobuf_file.h"
#include "source/read/sqlite_cells.h"

/* The file of a layer in a dataset that is one file, a folder or an archive. */
static const char *file_of(const char *name, OGRLayerH layer, const char *extension, od_arena *arena)
{
    if (od_path_is_folder(name))
        return od_arena_printf(arena, "%s/%s%s", name, OGR_L_GetName(layer), extension);
    if (od_path_ending(name, ".shz .zip"))
        return od_arena_printf(arena, "/vsizip/{%s}/%s%s", name, OGR_L_GetName(layer), extension);
    return od_path_ending(name, extension) ? name : od_path_beside(arena, name, extension, false);
}

static od_status inspect_flatgeobuf(const char *path, const char *label, od_error *error)
{
    uint64_t declared, found;
    od_flatgeobuf_count(path, &declared, &found);
    return found < declared ? od_damage_short(label, declared, found, "", error) : OGRDELTA_OK;
}

static od_status inspect_layer(od_source *source, od_input *input, OGRLayerH layer, od_error *error)
{
    const od_part *part = input->part;
    const od_handle *handle = &input->handle;
    bool filtered = handle->from_sql || source->opener.policy.source.where;
    if (od_handle_is(handle, "ESRI Shapefile")) {
        od_shapefile files;
        OD_TRY(od_shapefile_inspect(file_of(part->name, layer, ".shp", &source->arena), filtered,
                                    &source->arena, &files, error));
        if (!handle->from_sql)
            input->shapefile = files;
        return OGRDELTA_OK;
    }
    /* Behind a filter, the rows that arrive cannot be held against the header. */
    if (!filtered)
        return OGRDELTA_OK;
    return inspect_flatgeobuf(file_of(part->name, layer, ".fgb", &source->arena), part->label, error);
}

static od_status inspect_layers(od_source *source, od_input *input, od_error *error)
{
    const od_handle *handle = &input->handle;
    if (!handle->from_sql)
        return inspect_layer(source, input, handle->layer, error);
    for (int i = 0; i < GDALDatasetGetLayerCount(handle->dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(handle->dataset, i);
        if (layer && od_find_any_case(source->opener.policy.source.sql, OGR_L_GetName(layer)))
            OD_TRY(inspect_layer(source, input, layer, error));
    }
    return OGRDELTA_OK;
}

/* A VRT hides the formats behind it, but its files show them. */
static od_status inspect_behind(od_source *source, od_input *input, const od_files *files, od_error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        od_shapefile unused;
        input->empty_is_null |=
            od_path_ending(path, ".dbf") || (!od_path_ending(path, ".zip") && od_table_file_handles(path));
        if (od_path_ending(path, ".fgb"))
            OD_TRY(inspect_flatgeobuf(path, path, error));
        if (od_path_ending(path, ".shp"))
            OD_TRY(od_shapefile_inspect(path, true, &source->arena, &unused, error));
    }
    return OGRDELTA_OK;
}

/* GDAL would count the rows if the table has no entry, so the entry is read directly. */
static int64_t geopackage_count(const od_handle *handle)
{
    static const char query[] =
        "SELECT feature_count FROM gpkg_ogr_contents WHERE table_name = ? COLLATE NOCASE";
    sqlite3_stmt *row = NULL;
    bool found = sqlite3_prepare_v2(od_sqlite_connection_of(handle), query, -1, &row, NULL) == SQLITE_OK &&
                 sqlite3_bind_text(row, 1, OGR_L_GetName(handle->layer), -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(row) == SQLITE_ROW && sqlite3_column_type(row, 0) != SQLITE_NULL;
    int64_t count = found ? sqlite3_column_int64(row, 0) : -1;
    sqlite3_finalize(row);
    return count;
}

static bool is_one_of(const od_handle *handle, const char *const *drivers)
{
    while (*drivers && !od_handle_is(handle, *drivers))
        drivers++;
    return *drivers != NULL;
}

static int64_t declared_count(const od_input *input)
{
    const od_handle *handle = &input->handle;
    /* These have the count in a header, or from the parse that opened them. */
    static const char *const counting[] = {"FlatGeobuf", "OpenFileGDB", "Parquet",
                                           "GeoJSON",    "GeoJSONSeq",  NULL};
    if (input->sample.path)
        return input->sample.features;
    if (od_handle_is(handle, "GPKG"))
        return geopackage_count(handle);
    if (is_one_of(handle, counting) && OGR_L_TestCapability(handle->layer, OLCFastFeatureCount))
        return OGR_L_GetFeatureCount(handle->layer, FALSE);
    return -1;
}

od_status od_damage_inspect(od_source *source, od_input *input, const od_files *files, od_error *error)
{
    static const char *const without_null[] = {"CSV", "XLSX", "XLS", "ODS", "ESRI Shapefile", NULL};
    const od_handle *handle = &input->handle;
    input->empty_is_null = handle->table || is_one_of(handle, without_null);
    input->hides_bad_text = GDAL_VERSION_NUM < GDAL_COMPUTE_VERSION(3, 13, 0) && od_handle_is(handle, "CSV");
    input->is_geopackage = od_handle_is(handle, "GPKG");
    if (od_handle_is(handle, "ESRI Shapefile") || od_handle_is(handle, "FlatGeobuf"))
        OD_TRY(inspect_layers(source, input, error));
    if (od_handle_is(handle, "OGR_VRT"))
        OD_TRY(inspect_behind(source, input, files, error));
    input->unfiltered =
        !handle->from_sql && !source->opener.policy.source.where && !od_handle_is(handle, "OGR_VRT");
    input->declared = input->unfiltered ? declared_count(input) : -1;
    input->expected = input->shapefile.records ? input->shapefile.records : input->declared;
    return OGRDELTA_OK;
}

od_status od_damage_short(const char *label, uint64_t declared, uint64_t rows, const char *remedy,
                          od_error *error)
{
    return od_fail(error, "%s is cut short: it declares %s rows, but has %s; get the delivery again%s", label,
                   od_grouped(declared).text, od_grouped(rows).text, remedy);
}

od_status od_damage_count(const od_input *input, od_error *error)
{
    static const char stale[] = ". If the rows were deleted on purpose, the count is stale: run "
                                "UPDATE gpkg_ogr_contents SET feature_count = NULL on the file";
    int64_t rows = atomic_load(&input->rows);
    /* A driver may drop a page that it cannot parse. */
    int64_t declared =
        OD_MAX(input->declared, input->unfiltered ? od_service_received(input->handle.service) : -1);
    if (input->filtered || rows >= declared)
        return OGRDELTA_OK;
    return od_damage_short(input->part->label, (uint64_t)declared, (uint64_t)rows,
                           input->is_geopackage ? stale : "", error);
}
