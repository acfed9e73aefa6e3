/* A table's rows as OGR features. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/field.h"
#include "table/table.h"

struct ogrdelta_cursor {
    od_table_reader reader;
    OGRFeatureDefnH definition;
    OGRFieldDefnH shift; /* its field delta_shift, or NULL */
    od_buffer scratch;
};

static void add_geometry_field(OGRFeatureDefnH definition, const od_column *column)
{
    OGRGeomFieldDefnH field =
        OGR_GFld_Create(column->name, column->shape == wkbNone ? wkbUnknown : column->shape);
    OGRSpatialReferenceH system = od_crs_system(column->crs);
    OGR_GFld_SetSpatialRef(field, system);
    OGR_FD_AddGeomFieldDefn(definition, field);
    OGR_GFld_Destroy(field);
    if (system)
        OSRRelease(system);
}

static OGRFeatureDefnH make_definition(const ogrdelta_table *table)
{
    OGRFeatureDefnH definition = OGR_FD_Create(table->of.name);
    OGR_FD_Reference(definition);
    OGR_FD_SetGeomType(definition, wkbNone);
    for (size_t i = 0; i < table->schema.count; i++) {
        const od_column *column = &table->schema.columns[i];
        if (column->is_geometry) {
            add_geometry_field(definition, column);
            continue;
        }
        OGRFieldDefnH field = od_field_of_column(column);
        OGR_FD_AddFieldDefn(definition, field);
        OGR_Fld_Destroy(field);
    }
    return definition;
}

ogrdelta_status ogrdelta_cursor_open(ogrdelta_table *table, ogrdelta_cursor **cursor, ogrdelta_error *error)
{
    *cursor = calloc(1, sizeof **cursor);
    if (!*cursor)
        return od_no_memory(error);
    (*cursor)->definition = make_definition(table);
    int shift = OGR_FD_GetFieldIndex((*cursor)->definition, od_own_columns[OD_OWN_SHIFT].name);
    (*cursor)->shift = shift < 0 ? NULL : OGR_FD_GetFieldDefn((*cursor)->definition, shift);
    od_status status = od_table_reader_open(table, &(*cursor)->reader, error);
    if (status != OGRDELTA_OK) {
        ogrdelta_cursor_close(*cursor);
        *cursor = NULL;
    }
    return status;
}

void ogrdelta_cursor_close(ogrdelta_cursor *cursor)
{
    if (!cursor)
        return;
    od_table_reader_close(&cursor->reader);
    od_buffer_free(&cursor->scratch);
    OGR_FD_Release(cursor->definition);
    free(cursor);
}

OGRFeatureDefnH ogrdelta_cursor_definition(const ogrdelta_cursor *cursor)
{
    return cursor->definition;
}

static bool set_geometry(OGRFeatureH feature, OGRFeatureDefnH definition, int index, const od_value *value)
{
    OGRGeomFieldDefnH field = OGR_FD_GetGeomFieldDefn(definition, index);
    OGRGeometryH geometry = NULL;
    if (value->tag != OD_GEOMETRY || OGR_GFld_IsIgnored(field))
        return true;
    return OGR_G_CreateFromWkbEx(value->bytes.data, OGR_GFld_GetSpatialRef(field), &geometry,
                                 value->bytes.size) == OGRERR_NONE &&
           OGR_F_SetGeomFieldDirectly(feature, index, geometry) == OGRERR_NONE;
}

static od_status fill_feature(ogrdelta_cursor *cursor, OGRFeatureH feature, od_error *error)
{
    const od_schema *schema = &cursor->reader.table->schema;
    int field = 0, geometry = 0;
    for (size_t i = 0; i < schema->count; i++) {
        const od_value *value = &cursor->reader.values[i];
        if (schema->columns[i].is_geometry) {
            if (!set_geometry(feature, cursor->definition, geometry++, value))
                return od_fail(error, "GDAL cannot build the geometry of feature %" PRId64 " of %s",
                               (int64_t)OGR_F_GetFID(feature), cursor->reader.table->of.name);
            continue;
        }
        if (!OGR_Fld_IsIgnored(OGR_FD_GetFieldDefn(cursor->definition, field)))
            od_field_set(feature, field, &schema->columns[i], value, &cursor->scratch);
        field++;
    }
    return od_buffer_check(&cursor->scratch, error);
}

ogrdelta_status ogrdelta_cursor_read(ogrdelta_cursor *cursor, int64_t row, OGRFeatureH *feature,
                                     ogrdelta_error *error)
{
    const ogrdelta_table *table = cursor->reader.table;
    *feature = NULL;
    if (row < 0 || (uint64_t)row >= table->count)
        return od_fail_as(error, OGRDELTA_USAGE, "%s has no row %" PRId64, table->of.name, row);
    cursor->reader.skips_shift = cursor->shift && OGR_Fld_IsIgnored(cursor->shift);
    OD_TRY(od_table_read(&cursor->reader, (size_t)row, error));
    OGRFeatureH made = OGR_F_Create(cursor->definition);
    if (!made)
        return od_no_memory(error);
    OGR_F_SetFID(made, row + 1);
    od_status status = fill_feature(cursor, made, error);
    if (status == OGRDELTA_OK)
        *feature = made;
    else
        OGR_F_Destroy(made);
    return status;
}
