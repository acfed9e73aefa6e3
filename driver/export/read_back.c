#include "export/read_back.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/field.h"
#include "base/gdal_errors.h"
#include "base/sort.h"
#include "canon/key.h"
#include "table/table.h"

enum { DELTA, OUTPUT, SIDES };

/* A field that is compared. */
typedef struct field {
    const char *name;
    od_rule rule;
    bool zoned;       /* the delta has a time with a zone in it */
    int index[SIDES]; /* see od_found_field */
    od_column columns[SIDES];
    uint64_t sums[SIDES];
} field;

/* What is counted of each geometry field. Coordinates are not compared, as an export may well change them. */
static const char *const TRAITS[] = {"", "the Z of ", "the M of ", "the curves of "};
typedef struct shapes {
    uint64_t counts[OD_COUNT(TRAITS)][SIDES];
} shapes;

struct od_read_back {
    const od_command *command;
    const char *of_layer; /* such as " of parcels", or "" */
    GDALProgressFunc progress;
    void *progress_data;
    od_arena arena;
    ogrdelta_cursor *cursor;
    OGRFeatureDefnH definition; /* the delta's */
    uint64_t delta_rows;

    field *fields; /* delta_kind and the key, and then the hashed ones */
    size_t field_count, key_count;
    shapes *shapes;
    int shape_count;
    bool shape_is_key;
    uint64_t rows[SIDES], sums[SIDES]; /* of each row's kind and key */

    od_cells *cells;
    od_buffer form;
    od_arena row_arena;
};

/* Returns false if the delta has no such field. */
static bool add_field(od_read_back *check, const char *name, od_rule rule)
{
    int index = OGR_FD_GetFieldCount(check->definition) - 1;
    while (index >= 0 &&
           !od_name_equal(name, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(check->definition, index))))
        index--;
    if (index < 0)
        return false;
    OGRFieldDefnH own = OGR_FD_GetFieldDefn(check->definition, index);
    od_column column = od_column_of_field(own);
    /* An output such as CSV has only text. */
    if (rule.type == OD_TYPE_UNSET && column.type != OFTString)
        rule.type = od_type_of_column(&column);
    check->fields[check->field_count++] =
        (field){.name = column.name, .rule = rule, .index = {index}, .columns = {column}};
    OGR_Fld_SetIgnored(own, FALSE);
    return true;
}

static od_status choose_fields(od_read_back *check, const ogrdelta_table *table, od_error *error)
{
    static const od_definition none;
    bool has_kind = OGR_FD_GetFieldIndex(check->definition, "delta_kind") >= 0;
    const od_definition *terms =
        has_kind ? &od_current_layout(&table->of.changeset->layouts)->definition : &none;
    check->shape_count = OGR_FD_GetGeomFieldCount(check->definition);
    check->shapes = od_arena_alloc(&check->arena, (size_t)check->shape_count + 1, sizeof(shapes));
    check->fields = od_arena_alloc(&check->arena, 2 + terms->key_count + terms->column_count, sizeof(field));
    if (!check->shapes || !check->fields || !check->cells)
        return od_no_memory(error);
    for (int i = 0; i < OGR_FD_GetFieldCount(check->definition); i++)
        OGR_Fld_SetIgnored(OGR_FD_GetFieldDefn(check->definition, i), TRUE);
    add_field(check, "delta_kind", (od_rule){0});
    for (size_t i = 0; i < terms->key_count; i++)
        check->shape_is_key |= !add_field(check, terms->keys[i].name, terms->keys[i].rule);
    if (terms->paired)
        add_field(check, "delta_seq", (od_rule){0});
    check->key_count = check->field_count;
    for (size_t i = 0; i < terms->column_count; i++)
        add_field(check, terms->columns[i].name, terms->columns[i].rule);
    return OGRDELTA_OK;
}

static od_value value_of(od_read_back *check, field *item, int side, OGRFeatureH row)
{
    int index = item->index[side];
    od_value value = index >= 0 ? od_field_get(row, index, &item->columns[side], &check->row_arena)
                     : index == OD_IS_THE_FID ? od_integer(OGR_F_GetFID(row))
                                              : od_text(NULL);
    /* A database gives a time that had no zone its own. */
    if (od_is_moment(&value) && side == DELTA)
        item->zoned |= value.moment.zone > 1;
    else if (od_is_moment(&value) && !item->zoned)
        value.moment.zone = 0;
    /* Few formats tell an empty text from a null. */
    return value.tag == OD_TEXT && !value.bytes.size ? od_text(NULL) : value;
}

static uint64_t digest_of(od_read_back *check, field *item, int side, OGRFeatureH row, uint64_t seed)
{
    od_value value = value_of(check, item, side, row);
    check->form.size = 0;
    if ((item < check->fields + check->key_count
             ? od_key_put_value(check->cells, &item->rule, &value, &check->form, NULL)
             : od_cell_canonical(check->cells, &item->rule, od_span_of(""), &value, &check->form, NULL)) !=
        OGRDELTA_OK)
        od_value_print(&value, &check->form);
    return XXH3_64bits_withSeed(check->form.data, check->form.size, seed);
}

static OGRGeometryH shape_of(OGRFeatureH row, int index)
{
    OGRGeometryH shape = index < OGR_F_GetGeomFieldCount(row) ? OGR_F_GetGeomFieldRef(row, index) : NULL;
    return shape && !OGR_G_IsEmpty(shape) ? shape : NULL;
}

/* Returns the digest of the row's kind and key. */
static uint64_t add_row(od_read_back *check, int side, OGRFeatureH row)
{
    uint64_t key = check->shape_is_key && shape_of(row, 0);
    od_arena_reset(&check->row_arena);
    for (size_t i = 0; i < check->field_count; i++) {
        uint64_t digest = digest_of(check, &check->fields[i], side, row, i < check->key_count ? 0 : key);
        check->fields[i].sums[side] += digest;
        if (i < check->key_count)
            key = XXH3_64bits_withSeed(&digest, sizeof digest, key);
    }
    for (int i = 0; i < check->shape_count; i++) {
        OGRGeometryH shape = shape_of(row, i);
        if (!shape)
            continue;
        const bool traits[] = {true, OGR_G_Is3D(shape), OGR_G_IsMeasured(shape),
                               OGR_G_HasCurveGeometry(shape, TRUE)};
        for (size_t trait = 0; trait < OD_COUNT(TRAITS); trait++)
            check->shapes[i].counts[trait][side] += traits[trait];
    }
    check->rows[side]++;
    check->sums[side] += key;
    return key;
}

static od_status go_on(const od_read_back *check, int side, od_error *error)
{
    double done = (double)check->rows[side] / (double)(check->delta_rows + 1);
    if (check->rows[side] % 1024 || !check->progress ||
        check->progress(done < 1 ? done : 1, "Checking", check->progress_data))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_CANCELLED, "interrupted");
}

od_status od_read_back_new(ogrdelta_table *table, bool is_named, const od_command *command,
                           GDALProgressFunc progress, void *progress_data, od_read_back **made,
                           od_error *error)
{
    od_read_back *check = *made = calloc(1, sizeof *check);
    if (!check)
        return od_no_memory(error);
    *check = (od_read_back){.command = command,
                            .progress = progress,
                            .progress_data = progress_data,
                            .delta_rows = (uint64_t)ogrdelta_table_rows(table),
                            .cells = od_cells_new()};
    check->of_layer = is_named ? od_arena_printf(&check->arena, " of %s", table->of.name) : "";
    OD_TRY(ogrdelta_cursor_open(table, &check->cursor, error));
    check->definition = ogrdelta_cursor_definition(check->cursor);
    OD_TRY(choose_fields(check, table, error));
    for (OGRFeatureH row; check->rows[DELTA] < check->delta_rows; OGR_F_Destroy(row)) {
        OD_TRY(go_on(check, DELTA, error));
        OD_TRY(ogrdelta_cursor_read(check->cursor, (int64_t)check->rows[DELTA], &row, error));
        add_row(check, DELTA, row);
    }
    return OGRDELTA_OK;
}

void od_read_back_free(od_read_back *check)
{
    if (!check)
        return;
    ogrdelta_cursor_close(check->cursor);
    od_cells_free(check->cells);
    od_buffer_free(&check->form);
    od_arena_free(&check->row_arena);
    od_arena_free(&check->arena);
    free(check);
}

OGRFeatureDefnH od_read_back_definition(const od_read_back *check)
{
    return check->definition;
}

static od_status fail_to_read(const od_read_back *check, const char *reason, od_error *error)
{
    return od_fail(error,
                   "%s cannot be read again: %s. The disk may be full, or the format may not hold such rows",
                   od_command_label(check->command).text, reason);
}

/* `keys`, unless it is NULL, gets the digest of each row's kind and key. A header may promise rows that a
 * full disk cut off, so all are read. */
static od_status read_output(od_read_back *check, const od_found_layer *output, od_buffer *keys,
                             od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_gdal_errors errors;
    od_gdal_errors_begin(&errors, NULL, check->command->output);
    OGR_L_ResetReading(output->layer);
    for (size_t i = 0; i < check->field_count; i++) {
        field *item = &check->fields[i];
        int index = item->index[OUTPUT] =
            od_found_field(output, item->index[DELTA], i && i < check->key_count);
        if (index >= 0)
            item->columns[OUTPUT] =
                od_column_of_field(OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(output->layer), index));
    }
    for (OGRFeatureH row; (status = go_on(check, OUTPUT, error)) == OGRDELTA_OK &&
                          (row = OGR_L_GetNextFeature(output->layer)) != NULL;
         OGR_F_Destroy(row)) {
        uint64_t key = add_row(check, OUTPUT, row);
        if (keys)
            od_put(keys, &key, sizeof key);
    }
    if (status == OGRDELTA_OK && errors.failed)
        status = fail_to_read(check, od_gdal_errors_reason(&errors, "GDAL gave no reason"), error);
    return od_gdal_errors_end(&errors, status, error);
}

static void expect_too(uint64_t sums[SIDES])
{
    sums[DELTA] += sums[OUTPUT];
    sums[OUTPUT] = 0;
}

od_status od_read_back_existing(od_read_back *check, const od_found_layer *output, od_error *error)
{
    if (output->layer)
        OD_TRY(read_output(check, output, NULL, error));
    expect_too(check->rows);
    expect_too(check->sums);
    for (size_t i = 0; i < check->field_count; i++)
        expect_too(check->fields[i].sums);
    for (int i = 0; i < check->shape_count; i++)
        for (size_t trait = 0; trait < OD_COUNT(TRAITS); trait++)
            expect_too(check->shapes[i].counts[trait]);
    return OGRDELTA_OK;
}

static int compare_digests(const void *a, const void *b)
{
    return OD_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Adds the first row that the output lacks to a message. That takes another reading, which spoils the sums.
 */
static void name_lost_row(od_read_back *check, const od_found_layer *output, od_buffer *message)
{
    od_buffer keys = {0};
    OGRFeatureH row = NULL;
    bool lost = false,
         read = check->key_count && read_output(check, output, &keys, NULL) == OGRDELTA_OK && !keys.failed;
    size_t count = OD_ITEM_COUNT(&keys, uint64_t);
    od_sort(keys.data, count, sizeof(uint64_t), 0, NULL);
    for (uint64_t at = 0; read && !lost && at < check->delta_rows &&
                          ogrdelta_cursor_read(check->cursor, (int64_t)at, &row, NULL) == OGRDELTA_OK;
         at++) {
        uint64_t key = add_row(check, DELTA, row);
        lost = !count || !bsearch(&key, keys.data, count, sizeof key, compare_digests);
        if (lost)
            od_buffer_printf(message, "; the first that it lacks is the %s row",
                             OGR_F_GetFieldAsString(row, check->fields[0].index[DELTA]));
        for (size_t i = 1; lost && i < check->key_count; i++) {
            od_value part = value_of(check, &check->fields[i], DELTA, row);
            od_buffer_printf(message, "%s%s", i > 1 ? "|" : " ", od_value_show(&part).text);
        }
        OGR_F_Destroy(row);
    }
    od_buffer_free(&keys);
}

static bool differs(const field *item)
{
    return item->sums[DELTA] != item->sums[OUTPUT] && item->index[OUTPUT] != OD_IS_HIDDEN;
}

static bool keys_differ(const od_read_back *check)
{
    bool hidden = false;
    for (size_t i = 0; i < check->key_count; i++) {
        if (differs(&check->fields[i]))
            return true;
        hidden |= check->fields[i].index[OUTPUT] == OD_IS_HIDDEN;
    }
    return !hidden && check->sums[DELTA] != check->sums[OUTPUT];
}

static od_status fail_for_rows(od_read_back *check, const od_found_layer *output, od_error *error)
{
    od_buffer message = {0};
    const char *remedy = "The disk may be full, or the format may drop some, such as rows without geometry";
    uint64_t before = check->rows[DELTA] - check->delta_rows, after = check->rows[OUTPUT];
    if (after != check->rows[DELTA]) {
        od_buffer_printf(&message, "got %s of the delta's %s rows%s",
                         od_grouped(after > before ? after - before : 0).text,
                         od_grouped(check->delta_rows).text, check->of_layer);
    } else {
        const char *name = check->shape_is_key ? "the geometry" : "the key";
        for (size_t i = check->key_count; i--;)
            if (differs(&check->fields[i]))
                name = check->fields[i].name;
        od_buffer_printf(&message, "does not hold %s%s intact", name, check->of_layer);
        remedy = "Use a format and options that keep it, such as a GeoPackage";
    }
    name_lost_row(check, output, &message);
    od_status status =
        od_fail(error, "%s %s. %s", od_command_label(check->command).text, od_buffer_text(&message), remedy);
    od_buffer_free(&message);
    return status;
}

static void list_losses(const od_read_back *check, od_verdict *verdict)
{
    enum { MOST_NAMED = 8 };
    od_buffer list = {0};
    for (int i = 0; i < check->shape_count; i++) {
        const char *name = OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(check->definition, i));
        for (size_t trait = 0; trait < OD_COUNT(TRAITS); trait++) {
            const uint64_t *counts = check->shapes[i].counts[trait];
            if (counts[OUTPUT] >= counts[DELTA])
                continue;
            od_buffer_printf(&list, ", %sthe geometry%s%s", TRAITS[trait], check->shape_count > 1 ? " " : "",
                             check->shape_count > 1 ? name : "");
            if (counts[OUTPUT])
                od_buffer_printf(&list, " in %s of the rows",
                                 od_grouped(counts[DELTA] - counts[OUTPUT]).text);
            if (!trait)
                break;
        }
    }
    /* A value's digest depends on its row's key, so that values which change rows are noticed. */
    size_t count = check->sums[DELTA] == check->sums[OUTPUT] ? check->field_count : check->key_count,
           named = 0;
    for (size_t i = 0; i < count; i++)
        if (differs(&check->fields[i]) && named++ < MOST_NAMED)
            od_buffer_printf(&list, ", part of %s", check->fields[i].name);
    if (named > MOST_NAMED)
        od_buffer_printf(&list, " and of %zu more columns", named - MOST_NAMED);
    size_t used = strlen(verdict->lacks);
    if (list.size)
        (void)snprintf(verdict->lacks + used, sizeof verdict->lacks - used, "%s%s%s%s",
                       used ? ";" : od_command_label(check->command).text, used ? "" : " lacks",
                       od_buffer_text(&list) + 1, check->of_layer);
    od_buffer_free(&list);
}

od_status od_read_back_compare(od_read_back *check, const od_found_layer *output, bool keys_matter,
                               od_verdict *verdict, od_error *error)
{
    if (!output->layer && *check->of_layer)
        return od_fail(
            error,
            "%s has no layer for the rows%s. The format may hold only one layer, or make one name of "
            "two; or the disk may be full",
            od_command_label(check->command).text, check->of_layer);
    if (!output->layer)
        return fail_to_read(check, "GDAL finds no layer in it", error);
    OD_TRY(read_output(check, output, NULL, error));
    OD_TRY(od_buffer_check(&check->form, error));
    if (check->rows[DELTA] != check->rows[OUTPUT])
        return fail_for_rows(check, output, error);
    if (check->key_count && check->fields[0].index[OUTPUT] < 0)
        od_verdict_object(verdict, "the output has no delta_kind");
    else if (keys_differ(check) && keys_matter)
        return fail_for_rows(check, output, error);
    else if (keys_differ(check))
        od_verdict_object(verdict, "the output does not hold every kind and key intact");
    verdict->has_shapeless |= check->shape_count && check->shapes->counts[0][DELTA] < check->rows[DELTA];
    list_losses(check, verdict);
    return OGRDELTA_OK;
}
