/* The columns of a delta. A deleted or replayed row may come from a delivery with other columns, and it is
 * shown whole. A column changes only if some value needs that, as a whole number of 20 digits does, so most
 * weeks show just the source's. */
#include "base/field.h"
#include "base/record.h"
#include "table/table.h"

const od_column od_own_columns[OD_OWN_COUNT] = {
    {.name = "delta_kind", .type = OFTString},     {.name = "delta_seq", .type = OFTInteger},
    {.name = "delta_confidence", .type = OFTReal}, {.name = "delta_parents", .type = OFTString},
    {.name = "delta_relation", .type = OFTString}, {.name = "delta_changed_fields", .type = OFTString},
    {.name = "delta_shift", .type = OFTReal},      {.name = "delta_old_hash", .type = OFTString},
    {.name = "delta_new_hash", .type = OFTString}, {.name = "delta_run", .type = OFTInteger64},
    {.name = "delta_time", .type = OFTDateTime},
};

/* The key's values are those that were handed on, if the sketch has them. Else its parts stand for them. */
static od_status values_of_key(od_judge *judge, od_side *side, od_error *error)
{
    const od_layout *layout = od_layout_of(judge->layouts, side->version.layout);
    od_arena *arena = &judge->decoder.arena;
    od_value *values = od_arena_alloc(arena, layout->schema.count, sizeof *values), part;
    od_reader key = od_reader_of(side->version.key), kept = od_reader_of(side->version.sketch);
    od_binding binding;
    OD_TRY(od_binding_make(&layout->definition, &layout->schema, arena, &binding, error));
    od_get(&kept, od_slot_count(&layout->definition) * OD_SKETCH_SIZE);
    bool has_values = kept.left && !kept.failed;
    for (size_t i = 0; i < layout->definition.key_count && od_key_get(&key, &part); i++) {
        const od_column *column = binding.keys[i] < 0 ? NULL : &layout->schema.columns[binding.keys[i]];
        bool is_moment =
            column && (column->type == OFTDate || column->type == OFTTime || column->type == OFTDateTime);
        if (has_values && !od_record_get(&kept, arena, &part))
            return arena->failed ? od_no_memory(error)
                                 : od_fail(error, "the store is damaged: a key cannot be read");
        if (!has_values && part.tag == OD_TEXT && is_moment)
            od_moment_parse(part.bytes, &part);
        if (column && column->is_geometry == (part.tag == OD_GEOMETRY))
            values[binding.keys[i]] = part;
    }
    side->values = values;
    return od_arena_check(arena, error);
}

od_status od_table_read_side(od_table_reader *reader, size_t row, const od_side **shown, od_error *error)
{
    const ogrdelta_table *table = reader->table;
    OD_TRY(od_changes_read(&table->of.changeset->findings.changes, &reader->spool, table->refs[row],
                           &reader->change, error));
    od_side *side =
        table->of.view == OD_VIEW_BEFORE ? &reader->change.before : od_change_shown(&reader->change);
    *shown = side;
    od_arena_reset(&reader->judge.decoder.arena);
    OD_TRY(od_decode(&reader->judge.decoder, side, error));
    return side->values ? OGRDELTA_OK : values_of_key(&reader->judge, side, error);
}

/* For a value that is not of its own column's type, as a cell of SQLite may be. */
static OGRFieldType type_for(const od_value *value)
{
    return value->tag == OD_INTEGER    ? OFTInteger64
           : od_is_number(value)       ? OFTReal
           : value->tag == OD_DATETIME ? OFTDateTime
                                       : OFTString;
}

/* It loses its domain, and keeps its alias and its comment. */
static void retype(od_column *column, OGRFieldType type)
{
    *column =
        (od_column){.name = column->name, .type = type, .alias = column->alias, .comment = column->comment};
}

static void fit_value(od_column *column, const od_column *origin, const od_value *value)
{
    od_wkb_type type;
    if (value->tag == OD_GEOMETRY) {
        od_wkb_type_of(od_load_u32(value->bytes.data + 1), &type);
        column->shape =
            od_shape_widen(column->shape, OGR_GT_SetModifier((OGRwkbGeometryType)type.flat, type.z, type.m));
        return;
    }
    if (od_field_holds(column, value))
        return;
    column->width = column->precision = 0;
    /* GeoJSON and Shapefile flip between whole numbers and reals all the time. */
    if (column->type == OFTInteger64 && od_is_number(value) && !od_field_holds(column, value))
        retype(column, OFTReal);
    if (!od_field_holds(column, value))
        od_column_widen(column,
                        od_field_type_holds(origin, value) ? origin : &(od_column){.type = type_for(value)});
    if (!od_field_holds(column, value))
        retype(column, OFTString);
}

static od_status fit_row(ogrdelta_table *table, const od_side *side, od_error *error)
{
    const od_schema *origin = &od_layout_of(&table->of.changeset->layouts, side->version.layout)->schema;
    int *columns = table->columns_of[side->version.layout - 1];
    /* A delivery's own values are shown in its own columns, even where they overrun a declared width. */
    bool native = side->version.layout == table->of.changeset->layouts.current && side->version.record.size;
    for (size_t i = 0; i < origin->count; i++) {
        if (side->values[i].tag == OD_NULL)
            continue;
        if (columns[i] < 0)
            columns[i] = od_schema_partner(&table->schema, origin, &origin->columns[i]);
        if (columns[i] < 0)
            columns[i] = od_schema_add(&table->schema, &table->arena, &origin->columns[i]);
        if (columns[i] < 0)
            return od_no_memory(error);
        od_column *column = &table->schema.columns[columns[i]];
        const od_value *value = &side->values[i];
        if (!native || value->tag == OD_GEOMETRY || !od_field_type_holds(column, value))
            fit_value(column, &origin->columns[i], value);
        column->has_micros |= od_is_moment(value) && value->moment.micros;
    }
    return OGRDELTA_OK;
}

static od_status start_columns(ogrdelta_table *table, od_error *error)
{
    const od_layouts *layouts = &table->of.changeset->layouts;
    table->columns_of = od_arena_alloc(&table->arena, layouts->count, sizeof(int *));
    if (layouts->current) {
        table->schema.alias = od_current_layout(layouts)->schema.alias;
        table->schema.comment = od_current_layout(layouts)->schema.comment;
    }
    for (uint32_t number = 1; table->columns_of && number <= layouts->count; number++) {
        const od_schema *schema = &od_layout_of(layouts, number)->schema;
        int *columns = table->columns_of[number - 1] =
            od_arena_alloc(&table->arena, schema->count, sizeof(int));
        for (size_t i = 0; columns && i < schema->count; i++)
            columns[i] = number == layouts->current
                             ? od_schema_add(&table->schema, &table->arena, &schema->columns[i])
                             : -1;
    }
    return od_arena_check(&table->arena, error);
}

static void add_own_columns(ogrdelta_table *table)
{
    od_view view = table->of.view;
    bool detail = (table->of.detail && view != OD_VIEW_BEFORE) || view == OD_VIEW_HISTORY;
    for (od_own own = 0; own < OD_OWN_COUNT; own++) {
        bool shown =
            own == OD_OWN_KIND  ? view != OD_VIEW_BEFORE
            : own == OD_OWN_SEQ ? od_current_layout(&table->of.changeset->layouts)->definition.paired
            : od_own_is_of_match(own)
                ? view != OD_VIEW_BEFORE && od_current_layout(&table->of.changeset->layouts)->definition.match
            : own >= OD_OWN_RUN ? view == OD_VIEW_HISTORY
                                : detail;
        table->own[own] = shown ? od_schema_add(&table->schema, &table->arena, &od_own_columns[own]) : -1;
    }
    /* A source may have a column of that name, as no other table of ours has. */
    const char *reason =
        od_schema_find(&table->schema, "delta_reason", false) < 0 ? "delta_reason" : "delta_reason_2";
    if (view == OD_VIEW_HELD)
        table->reason =
            od_schema_add(&table->schema, &table->arena, &(od_column){.name = reason, .type = OFTString});
}

/* Many sources have such columns themselves, which make way. */
static void add_span_columns(ogrdelta_table *table)
{
    static const od_column ours[] = {{.name = "valid_from", .type = OFTDateTime},
                                     {.name = "valid_to", .type = OFTDateTime},
                                     {.name = "run_id", .type = OFTInteger64}};
    od_schema *schema = &table->schema;
    table->span = (int)schema->count;
    for (size_t i = 0; i < OD_COUNT(ours); i++) {
        int theirs = od_schema_find(schema, ours[i].name, false);
        const char *name = ours[i].name;
        while (od_schema_find(schema, name, false) >= 0)
            name = od_arena_printf(&table->arena, "source_%s", name);
        if (theirs >= 0)
            schema->columns[theirs].name = name;
        od_schema_add(schema, &table->arena, &ours[i]);
    }
}

static od_status fit_rows(ogrdelta_table *table, od_table_reader *reader, bool deleted_only, od_error *error)
{
    for (size_t row = 0; row < table->count; row++) {
        const od_side *side = NULL;
        if (deleted_only && od_ref_kind(table->refs[row]) != OGRDELTA_DELETED)
            continue;
        OD_TRY(od_table_read_side(reader, row, &side, error));
        OD_TRY(fit_row(table, side, error));
    }
    return OGRDELTA_OK;
}

/* Only that widening can lose a value that fitted before: a whole number beyond 2^53. */
static bool integers_became_reals(const ogrdelta_table *table)
{
    const od_layouts *layouts = &table->of.changeset->layouts;
    for (uint32_t number = 1; number <= layouts->count; number++) {
        const od_schema *schema = &od_layout_of(layouts, number)->schema;
        const int *columns = table->columns_of[number - 1];
        for (size_t i = 0; i < schema->count; i++)
            if (columns[i] >= 0 && schema->columns[i].type != OFTReal &&
                table->schema.columns[columns[i]].type == OFTReal)
                return true;
    }
    return false;
}

od_status od_table_make_columns(ogrdelta_table *table, od_error *error)
{
    od_status status;
    od_table_reader reader = {0};
    OD_GOTO(start_columns(table, error));
    OD_GOTO(od_table_reader_open(table, &reader, error));
    bool delivered_fit = table->of.changeset->findings.shape_known && table->of.view == OD_VIEW_DELTA &&
                         od_schema_geometry_count(&table->schema) <= 1;
    for (size_t i = 0; delivered_fit && i < table->schema.count; i++)
        if (table->schema.columns[i].is_geometry)
            table->schema.columns[i].shape =
                od_shape_widen(table->schema.columns[i].shape, table->of.changeset->findings.shape);
    OD_GOTO(fit_rows(table, &reader, delivered_fit, error));
    if (integers_became_reals(table))
        OD_GOTO(fit_rows(table, &reader, false, error));
    add_own_columns(table);
    if (table->of.view == OD_VIEW_VERSIONS)
        add_span_columns(table);
    status = od_arena_check(&table->arena, error);
cleanup:
    od_table_reader_close(&reader);
    return status;
}
