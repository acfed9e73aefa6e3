/* GDAL itself reads the values of TopoJSON, ESRIJSON and JSON-FG, and of GeoJSON behind source.sql or a VRT.
 * This looks at them first, and refuses one that GDAL would alter. */
#include <cpl_conv.h>

#include "base/ascii.h"
#include "base/field.h"
#include "source/read/geojson.h"
#include "tabular/header.h"

typedef struct checker {
    const od_policy *policy;
    const od_handle *handle;  /* of the part */
    const char *name, *label; /* of the JSON file */
    const char *remedy;
    OGRFeatureDefnH layout;
    od_properties properties;
    bool *used; /* for each field */
    bool esri, geojson, topojson;
    od_arena scratch;
} checker;

static bool is_used(const checker *check, const char *name)
{
    if (od_strings_find_name(&check->policy->exclude, od_renamed(check->policy, name)) >= 0)
        return false;
    return od_handle_is(check->handle, "OGR_VRT") || od_query_mentions(check->policy, name) ||
           OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(check->handle->layer), name) >= 0;
}

static bool is_altered(checker *check, const od_item *cell, const od_column *column)
{
    od_value value = od_property_value(cell, column, OD_TYPE_UNSET, &check->scratch);
    od_column wide = {.type = column->type};
    if (check->esri && cell->kind == OD_ITEM_NUMBER &&
        (column->type == OFTDate || column->type == OFTDateTime))
        return false; /* milliseconds since 1970 */
    return (value.tag != OD_TEXT || value.bytes.size) && !od_field_holds(&wide, &value);
}

static od_status check_feature(checker *check, const od_item *feature, uint64_t number, od_error *error)
{
    od_arena_reset(&check->scratch);
    const od_item **cells = od_arena_alloc(&check->scratch, check->properties.count, sizeof(od_item *));
    if (!cells)
        return od_no_memory(error);
    od_properties_find(&check->properties, od_item_member(feature, check->esri ? "attributes" : "properties"),
                       cells, &check->scratch);
    for (int i = 0; (size_t)i < check->properties.count; i++) {
        od_column column = od_column_of_field(OGR_FD_GetFieldDefn(check->layout, i));
        if (!cells[i] || !check->used[i] || !is_altered(check, cells[i], &column))
            continue;
        od_buffer text = {0};
        od_item_print(cells[i], &text);
        return od_fail(
            error,
            "%s, feature %s, column %s: GDAL would alter %.200s to make it a value of type %s; %s, or "
            "list the column in hash.exclude",
            check->label, od_grouped(number).text, column.name,
            (const char *)od_arena_take(&check->scratch, &text).data, OGR_GetFieldTypeName(column.type),
            check->remedy);
    }
    od_value unused;
    od_error why;
    if (check->geojson && od_geojson_geometry(feature, false, &check->scratch, &unused, &why) != OGRDELTA_OK)
        return od_fail(error, "%s, feature %s: %s", check->label, od_grouped(number).text, why.message);
    return OGRDELTA_OK;
}

static od_status check_layer(checker *check, od_feed *feed, OGRLayerH layer, od_error *error)
{
    const char *const to_geometries[] = {"objects", OGR_L_GetName(layer), "geometries", NULL};
    od_json_items *items = NULL;
    od_buffer taken = {0};
    od_status status;
    check->layout = OGR_L_GetLayerDefn(layer);
    check->properties = od_properties_of(check->layout, check->policy, &feed->arena);
    check->used = od_arena_alloc(&feed->arena, check->properties.count, sizeof *check->used);
    OD_GOTO(od_arena_check(&feed->arena, error));
    for (int i = 0; (size_t)i < check->properties.count; i++)
        check->used[i] = is_used(check, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(check->layout, i)));
    OD_GOTO(od_json_items_open(check->name, check->label,
                               check->topojson ? to_geometries : od_path_to_features, &items, error));
    for (uint64_t number = 0;
         items && (status = od_json_items_read(items, &taken, error)) == OGRDELTA_OK && taken.size;)
        OD_EACH_ITEM (feature, &taken)
            OD_GOTO(check_feature(check, feature, number++, error));
cleanup:
    od_json_items_close(items);
    od_buffer_free(&taken);
    od_arena_free(&check->scratch);
    return status;
}

static const char *const drivers[] = {"GeoJSON", "GeoJSONSeq", "TopoJSON", "ESRIJSON", "JSONFG", NULL};

static od_status check_file(checker *check, od_feed *feed, const od_handle *file, od_error *error)
{
    check->esri = od_handle_is(file, "ESRIJSON");
    check->topojson = od_handle_is(file, "TopoJSON");
    check->geojson = od_handle_is(file, "GeoJSON") || od_handle_is(file, "GeoJSONSeq");
    if (!check->esri && !check->topojson && !check->geojson && !od_handle_is(file, "JSONFG"))
        return OGRDELTA_OK;
    check->remedy = !check->geojson         ? "get the delivery as GeoJSON"
                    : file != check->handle ? "read the file without the VRT"
                    : file->from_sql        ? "use source.where and source.rename instead of source.sql"
                                            : "have it written as a string that looks like no date";
    for (int i = 0; i < GDALDatasetGetLayerCount(file->dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(file->dataset, i);
        if (file->from_sql ? od_query_mentions(check->policy, OGR_L_GetName(layer))
                           : !file->layer || layer == file->layer)
            OD_TRY(check_layer(check, feed, layer, error));
    }
    return OGRDELTA_OK;
}

od_status od_json_check(od_feed *feed, const char *name, od_error *error)
{
    const od_input *input = feed->input;
    checker check = {&feed->source->opener.policy, &input->handle, name, input->part->label, .remedy = ""};
    if (!od_handle_is(check.handle, "OGR_VRT"))
        return check_file(&check, feed, check.handle, error);
    od_files files = {0};
    od_status status = od_files_list(input->part, &feed->arena, &files, error);
    for (size_t i = 0; status == OGRDELTA_OK && i < files.count; i++) {
        check.name = check.label = files.items[i].path;
        if (!od_find_any_case(CPLGetExtension(check.name), "json"))
            continue;
        od_handle file = {.dataset =
                              GDALOpenEx(check.name, GDAL_OF_VECTOR | GDAL_OF_INTERNAL, drivers, NULL, NULL)};
        if (file.dataset)
            status = check_file(&check, feed, &file, error);
        od_handle_close(&file);
    }
    return status;
}
