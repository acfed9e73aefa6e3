/* The types of new columns. Each column has a few candidates, the most telling first and text last, and gets
 * the first that holds all its values. Widths are left out, as next week's values may be longer. */
#include <float.h>

#include "apply/write/write.h"
#include "base/ascii.h"
#include "base/wkb.h"
#include "canon/reading.h"

enum { MOST_CANDIDATES = 5 };

typedef struct draft {
    const od_column *column;
    bool declared; /* its type is the format's word, and no guess */
    od_mapping mapping;
    od_field candidates[MOST_CANDIDATES];
    bool ruled_out[MOST_CANDIDATES];
    size_t count;
    bool any;

    bool other_shape;
    bool z[2], m[2]; /* whether geometries without and with the axis were seen */
} draft;

static void propose(draft *one, od_storage storage, int limit)
{
    one->candidates[one->count++] = (od_field)OD_FIELD(one->column->name, storage, limit);
}

static void propose_for_number(draft *one, bool whole, bool has_decimals)
{
    const od_column *column = one->column;
    bool narrow = one->declared && (column->type == OFTInteger || column->type == OFTIntegerList);
    if (column->subtype == OFSTBoolean)
        propose(one, OD_AS_BOOLEAN, OD_NO_LIMIT);
    else if (whole)
        propose(one, OD_AS_INTEGER, column->subtype == OFSTInt16 ? 16 : narrow ? 32 : 64);
    else if (has_decimals && one->declared && column->width > DBL_DIG)
        propose(one, OD_AS_DECIMAL, OD_NO_LIMIT);
    else
        propose(one, OD_AS_REAL, column->subtype == OFSTFloat32 ? 32 : 64);
}

/* Text, as from a CSV file, gets the type that the policy or the first run gave it. */
static void propose_for_text(draft *one)
{
    const od_rule *rule = one->mapping.hashed ? one->mapping.hashed : one->mapping.key;
    od_type type = rule ? rule->type : one->column->subtype == OFSTJSON ? OD_TYPE_JSON : OD_TYPE_TEXT;
    if (type == OD_TYPE_BOOLEAN)
        propose(one, OD_AS_BOOLEAN, OD_NO_LIMIT);
    if (type == OD_TYPE_NUMBER && one->mapping.key)
        propose(one, OD_AS_INTEGER, 64);
    if (type == OD_TYPE_NUMBER)
        propose(one, OD_AS_REAL, 64);
    if (type == OD_TYPE_NUMBER && !one->mapping.key)
        propose(one, OD_AS_INTEGER, 64);
    if (type == OD_TYPE_DATETIME) {
        propose(one, OD_AS_DATE, OD_NO_LIMIT);
        propose(one, OD_AS_DATETIME, OD_NO_LIMIT);
        propose(one, OD_AS_TIME, OD_NO_LIMIT);
    }
    if (type == OD_TYPE_BINARY || type == OD_TYPE_JSON)
        propose(one, type == OD_TYPE_BINARY ? OD_AS_BINARY : OD_AS_JSON, OD_NO_LIMIT);
}

static void propose_all(draft *one, const od_backend *backend)
{
    OGRFieldType type = one->column->type;
    bool is_list =
        type == OFTIntegerList || type == OFTInteger64List || type == OFTRealList || type == OFTStringList;
    if (type == OFTString)
        propose_for_text(one);
    else if (type == OFTDate || type == OFTTime || type == OFTDateTime)
        propose(one,
                type == OFTDate   ? OD_AS_DATE
                : type == OFTTime ? OD_AS_TIME
                                  : OD_AS_DATETIME,
                OD_NO_LIMIT);
    else if (type == OFTBinary || type == OFTStringList)
        propose(one, type == OFTBinary ? OD_AS_BINARY : OD_AS_TEXT, OD_NO_LIMIT);
    else
        propose_for_number(one, type != OFTReal && type != OFTRealList, backend->has_decimals);
    if (is_list) {
        one->candidates[0].is_list = true;
        one->count = backend->has_lists;
    }
    od_storage last = one->count ? one->candidates[one->count - 1].storage : OD_AS_TEXT;
    if (backend->has_decimals && (last == OD_AS_INTEGER || last == OD_AS_REAL)) {
        propose(one, OD_AS_DECIMAL, OD_NO_LIMIT);
        one->candidates[one->count - 1].is_list = is_list;
    }
    propose(one, OD_AS_TEXT, OD_NO_LIMIT);
}

/* Stricter than od_cast: a time at midnight asks for a column of times, and bare words are no JSON. */
static bool suits(od_caster *caster, const draft *one, const od_field *field, const od_value *value)
{
    od_mapping mapping = {field, one->mapping.key, one->mapping.hashed};
    od_value converted;
    od_reading reading;
    if (!od_cast(caster, &mapping, value, &converted))
        return false;
    if (value->tag != OD_TEXT || converted.tag == OD_NULL)
        return true;
    if (field->storage == OD_AS_DATE)
        return !memchr(value->bytes.data, ':', value->bytes.size);
    return field->storage != OD_AS_JSON ||
           (strchr("{[", *od_trim(value->bytes).data) &&
            od_read_as(caster->cells, &(od_rule){0}, OD_TYPE_JSON,
                       &(od_value){.tag = OD_TEXT, .bytes = value->bytes}, &reading));
}

static void see(od_caster *caster, draft *one, const od_value *value)
{
    od_wkb_type type;
    if (value->tag == OD_NULL || (value->tag == OD_GEOMETRY && od_wkb_is_empty(value->bytes)))
        return;
    one->any = true;
    if (value->tag == OD_GEOMETRY) {
        od_wkb_type_of(od_load_u32(value->bytes.data + 1), &type);
        one->other_shape |= type.flat != (unsigned)wkbFlatten(one->column->shape);
        one->z[type.z] = one->m[type.m] = true;
    }
    for (size_t i = 0; i + 1 < one->count; i++)
        one->ruled_out[i] = one->ruled_out[i] || !suits(caster, one, &one->candidates[i], value);
}

static od_status see_input(od_row_plan *plan, od_caster *caster, od_input_number number, draft *drafts,
                           size_t count, od_error *error)
{
    const od_plan_input *input = &plan->inputs[number];
    const od_schema wanted = {.columns = (od_column *)drafts[0].column, .count = count};
    int *positions = od_arena_alloc(&plan->arena, input->width + 1, sizeof *positions);
    if (!positions)
        return od_no_memory(error);
    for (size_t i = 0; i < input->width; i++)
        positions[i] = od_schema_partner(&wanted, &input->table->schema, &input->table->schema.columns[i]);
    for (od_planned_row *row = od_plan_first(plan); row != od_plan_end(plan); row++) {
        od_table_reader *reader = NULL;
        if (!row->live || od_input_of(row) != number)
            continue;
        OD_TRY(od_plan_read(plan, row, &reader, error));
        od_arena_reset(&caster->arena);
        for (size_t i = 0; i < input->width; i++)
            if (positions[i] >= 0)
                see(caster, &drafts[positions[i]], &reader->values[i]);
        OD_TRY(od_arena_check(&caster->arena, error));
    }
    return OGRDELTA_OK;
}

/* A Shapefile's polygons may be Multi, and GeoJSON's types are guesses from this week's rows. */
static bool declares_types(const od_row_plan *plan)
{
    static const char *const marks[] = {".gpkg", ".fgb", ".parquet", ".sqlite", "PG:"};
    const char *source = plan->changeset->source_name;
    for (size_t i = 0; source && i < OD_COUNT(marks); i++)
        if (od_find_any_case(source, marks[i]))
            return true;
    return false;
}

static od_axis axis_of(const bool seen[2], bool declared)
{
    return seen[0] && seen[1]                  ? OD_AXIS_EITHER
           : seen[1] || (declared && !seen[0]) ? OD_AXIS_ALWAYS
                                               : OD_AXIS_NEVER;
}

static od_field geometry_field(const draft *one)
{
    const od_column *column = one->column;
    od_field field = OD_FIELD(column->name, OD_AS_GEOMETRY, OD_NO_LIMIT);
    field.shape = wkbFlatten(column->shape);
    bool single = field.shape == wkbLineString || field.shape == wkbPolygon;
    if (one->other_shape || field.shape == wkbNone || (single && !one->declared))
        field.shape = wkbUnknown;
    field.z = axis_of(one->z, OGR_GT_HasZ(column->shape));
    field.m = axis_of(one->m, OGR_GT_HasM(column->shape));
    field.crs = column->crs;
    return field;
}

static od_field choose(const draft *one)
{
    /* Without a value to go by, typed text gets the type that holds a time too. */
    size_t i = !one->any && one->column->type == OFTString && one->candidates[0].storage == OD_AS_DATE;
    while (one->ruled_out[i])
        i++;
    return one->candidates[i];
}

od_status od_columns_choose_types(od_row_plan *plan, od_target *target, od_caster *caster,
                                  const od_schema *wanted, od_field *fields, od_error *error)
{
    draft *drafts = od_arena_alloc(&plan->arena, wanted->count + 1, sizeof *drafts);
    if (!drafts)
        return od_no_memory(error);
    for (size_t i = 0; i < wanted->count; i++) {
        const od_column *column = &wanted->columns[i];
        drafts[i] = (draft){.column = column,
                            .declared = declares_types(plan),
                            .mapping = od_mapping_of(plan->definition, column, NULL)};
        if (!column->is_geometry)
            propose_all(&drafts[i], caster->backend);
    }
    for (od_input_number number = 0; wanted->count && number < OD_INPUT_COUNT; number++)
        if (plan->inputs[number].table)
            OD_TRY(see_input(plan, caster, number, drafts, wanted->count, error));
    for (size_t i = 0; i < wanted->count; i++)
        fields[i] = wanted->columns[i].is_geometry ? geometry_field(&drafts[i]) : choose(&drafts[i]);
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = fields[i].name;
        if (!wanted->columns[i].is_geometry)
            continue;
        fields[i].name = "";
        fields[i].name = od_target_free_name(target, *name ? name : "geom", fields, wanted->count);
    }
    return OGRDELTA_OK;
}
