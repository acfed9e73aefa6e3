#include "table/arrow.h"

#include <ogr_recordbatch.h>
#include <stdlib.h>

#include "base/field.h"
#include "table/arrow_column.h"
#include "table/table.h"

/* Far below what 32-bit offsets reach, so that one more row always fits. */
enum { MOST_BYTES = 64 << 20 };

typedef struct output {
    od_arrow_column column;
    int source; /* the table's column; -1 for the FID */
    int field;  /* in the definition; -1 for the FID and for a geometry */
} output;

struct od_arrow {
    od_table_reader reader;
    output *outputs;
    size_t count;
    int64_t rows;
    size_t bytes;

    /* For converting a value. */
    OGRFeatureH feature;
    od_buffer scratch;
    od_arena arena;
};

static void choose_outputs(od_arrow *arrow, const od_schema *schema, OGRFeatureDefnH definition)
{
    for (int i = 0, field = 0; (size_t)i < schema->count; i++)
        if (!schema->columns[i].is_geometry && !OGR_Fld_IsIgnored(OGR_FD_GetFieldDefn(definition, field++)))
            arrow->outputs[arrow->count++] = (output){.source = i, .field = field - 1};
    for (int i = 0, field = 0; (size_t)i < schema->count; i++) {
        if (!schema->columns[i].is_geometry ||
            OGR_GFld_IsIgnored(OGR_FD_GetGeomFieldDefn(definition, field++)))
            continue;
        arrow->outputs[arrow->count++] = (output){.source = i, .field = -1};
    }
}

ogrdelta_status od_arrow_open(const ogrdelta_table *table, OGRFeatureDefnH definition,
                              const struct ArrowSchema *schema, od_arrow **made, ogrdelta_error *error)
{
    od_arrow *arrow = *made = calloc(1, sizeof *arrow);
    if (!arrow)
        return od_no_memory(error);
    arrow->outputs = calloc(table->schema.count + 1, sizeof(output));
    arrow->feature = OGR_F_Create(definition);
    if (!arrow->outputs || !arrow->feature)
        return od_no_memory(error);
    choose_outputs(arrow, &table->schema, definition);
    if ((size_t)schema->n_children == arrow->count + 1) {
        memmove(arrow->outputs + 1, arrow->outputs, arrow->count++ * sizeof(output));
        arrow->outputs[0] = (output){.source = -1, .field = -1};
    }
    if ((size_t)schema->n_children != arrow->count)
        return od_fail(error, "GDAL's Arrow schema does not match %s. Read it without Arrow", table->of.name);
    for (size_t i = 0; i < arrow->count; i++)
        OD_TRY(od_arrow_column_init(&arrow->outputs[i].column, schema->children[i], error));
    return od_table_reader_open(table, &arrow->reader, error);
}

void od_arrow_close(od_arrow *arrow)
{
    if (!arrow)
        return;
    for (size_t i = 0; i < arrow->count; i++)
        od_arrow_column_free(&arrow->outputs[i].column);
    free(arrow->outputs);
    od_table_reader_close(&arrow->reader);
    OGR_F_Destroy(arrow->feature);
    od_buffer_free(&arrow->scratch);
    od_arena_free(&arrow->arena);
    free(arrow);
}

/* A value of another type than its column goes through a feature, so that both ways of reading agree. */
static od_value converted(od_arrow *arrow, const output *out, const od_value *value)
{
    const od_column *column = &arrow->reader.table->schema.columns[out->source];
    od_field_set(arrow->feature, out->field, column, value, &arrow->scratch);
    od_arena_reset(&arrow->arena);
    return od_field_get(arrow->feature, out->field, column, &arrow->arena);
}

ogrdelta_status od_arrow_add(od_arrow *arrow, int64_t row, ogrdelta_error *error)
{
    OD_TRY(od_table_read(&arrow->reader, (size_t)row, error));
    const od_value *values = arrow->reader.values;
    for (output *out = arrow->outputs; out < arrow->outputs + arrow->count; out++) {
        od_value value = out->source < 0 ? od_integer(row + 1) : values[out->source];
        if (out->field >= 0 && value.tag != OD_NULL && !od_arrow_column_takes(&out->column, value.tag)) {
            value = converted(arrow, out, &value);
            OD_TRY(od_arena_check(&arrow->arena, error));
        }
        od_arrow_column_add(&out->column, &value);
        arrow->bytes += out->column.type >= OD_ARROW_TEXT && value.tag && !od_is_moment(&value)
                            ? value.bytes.size
                            : sizeof(int64_t);
    }
    arrow->rows++;
    return od_buffer_check(&arrow->scratch, error);
}

bool od_arrow_is_full(const od_arrow *arrow)
{
    return arrow->bytes >= MOST_BYTES;
}

ogrdelta_status od_arrow_take(od_arrow *arrow, struct ArrowArray *batch, ogrdelta_error *error)
{
    OD_TRY(od_arrow_array_init(batch, arrow->rows, arrow->count, error));
    od_status status = OGRDELTA_OK;
    for (size_t i = 0; i < arrow->count && status == OGRDELTA_OK; i++)
        status = od_arrow_column_take(&arrow->outputs[i].column, batch->children[i], error);
    if (status != OGRDELTA_OK)
        batch->release(batch);
    arrow->rows = 0;
    arrow->bytes = 0;
    return status;
}

static bool has_zone(od_value value)
{
    if (value.tag == OD_TEXT && !od_moment_parse(value.bytes, &value))
        return false;
    return value.tag == OD_DATETIME && value.moment.zone > 1;
}

static size_t column_of_field(const ogrdelta_table *table, int field)
{
    size_t column = 0;
    while (table->schema.columns[column].is_geometry || field-- > 0)
        column++;
    return column;
}

bool od_arrow_has_micros(const ogrdelta_table *table, int field)
{
    return table->schema.columns[column_of_field(table, field)].has_micros;
}

ogrdelta_status od_arrow_has_zones(const ogrdelta_table *table, int field, bool *zoned, ogrdelta_error *error)
{
    od_status status;
    od_table_reader reader;
    size_t column = column_of_field(table, field);
    *zoned = false;
    OD_GOTO(od_table_reader_open(table, &reader, error));
    for (size_t row = 0; row < table->count && !*zoned; row++) {
        OD_GOTO(od_table_read(&reader, row, error));
        *zoned = has_zone(reader.values[column]);
    }
cleanup:
    od_table_reader_close(&reader);
    return status;
}
