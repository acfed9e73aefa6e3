/* The rows of the page. A browser must hold them all, so rows, vertices and text each have a budget. It is
 * shared evenly: first among the layers, then among the kinds, so that a few deletes are never lost among
 * many updates, and then among a kind's rows. A row is [kind, changed fields, shift, values, shape, old
 * shape, flags], and then an object of notes if it has any. */
#include <cpl_conv.h>
#include <math.h>
#include <ogr_srs_api.h>

#include "parts.h"

enum { MOST_ROWS = 120000 };
static const int64_t BUDGETS[REPORT_COSTS] = {[REPORT_VERTICES] = 2000000, [REPORT_TEXT] = 20000000};

/* A row's flags. */
enum { THINNED = 1, OFF_THE_MAP = 2, OLD_UNKNOWN = 4 };

/* The fields that ogrdelta adds. Those from NOTED on go into a row's notes. */
enum { KIND, CHANGED, SHIFT, CONFIDENCE, PARENTS, RELATION, REASON, OWN_FIELDS, NOTED = CONFIDENCE };
static const char *const OWN_NAMES[OWN_FIELDS] = {
    "delta_kind",    "delta_changed_fields", "delta_shift", "delta_confidence",
    "delta_parents", "delta_relation",       "delta_reason"};

/* The delta's own table, or `delta_held`. */
typedef struct source {
    ogrdelta_cursor *cursor;
    int64_t rows;
    int own[OWN_FIELDS];
    report_column *columns;
} source;

typedef struct reader {
    ogrdelta_delta *delta;
    source now, held;
    ogrdelta_cursor *before;
    bool keeps_features;
    int column_count;
    double step;
    report_pick *picks;
    size_t pick_count;
    int64_t caps[REPORT_COSTS][REPORT_KINDS];
    char *last_changed;
    od_buffer columns; /* as JSON */
} reader;

struct report_rows {
    reader *layers;
    size_t count;
    int64_t *changes, *unchanged; /* what each layer wants of a budget */
    size_t visits, picks;         /* each pick is visited twice */
};

int report_own_field(OGRFeatureDefnH definition, const char *name)
{
    int first = OGR_FD_GetFieldIndex(definition, "delta_kind");
    for (int i = MAX(first, 0); i < OGR_FD_GetFieldCount(definition); i++)
        if (EQUAL(OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(definition, i)), name))
            return i;
    return -1;
}

ogrdelta_status report_go_on(double done, ogrdelta_error *error)
{
    if (cli_progress(done, NULL, "Writing the report"))
        return OGRDELTA_OK;
    *error = (ogrdelta_error){OGRDELTA_CANCELLED, "interrupted; no report was written"};
    return error->status;
}

static ogrdelta_status open_source(ogrdelta_delta *delta, const char *name, source *made,
                                   ogrdelta_error *error)
{
    ogrdelta_table *table = NULL;
    if (ogrdelta_table_get(delta, name, &table, error) ||
        (table && ogrdelta_cursor_open(table, &made->cursor, error)))
        return error->status;
    made->rows = table ? ogrdelta_table_rows(table) : 0;
    for (int i = 0; i < OWN_FIELDS; i++)
        made->own[i] = table ? report_own_field(ogrdelta_cursor_definition(made->cursor), OWN_NAMES[i]) : -1;
    return OGRDELTA_OK;
}

static ogrdelta_status open_cursors(reader *state, ogrdelta_error *error)
{
    ogrdelta_table *before = NULL;
    if (open_source(state->delta, ogrdelta_table_name(state->delta, 0), &state->now, error) ||
        open_source(state->delta, "delta_held", &state->held, error) ||
        ogrdelta_table_get(state->delta, "delta_before", &before, error) ||
        (before && ogrdelta_cursor_open(before, &state->before, error)))
        return error->status;
    if (state->now.own[CHANGED] >= 0)
        return OGRDELTA_OK;
    *error = (ogrdelta_error){OGRDELTA_USAGE, "a report needs a delta that was opened with DETAIL=YES"};
    return error->status;
}

static bool is_key(const reader *state, const char *name)
{
    enum { TRIM = CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES };
    char **keys = CSLTokenizeString2(ogrdelta_item(state->delta, "IDENTITY_COLUMN"), ",", TRIM);
    char **bare = CSLTokenizeString2(name, ",", TRIM);
    bool found = bare[0] != NULL;
    for (char **part = bare; *part; part++)
        found &= CSLFindString(keys, *part) >= 0;
    CSLDestroy(keys);
    CSLDestroy(bare);
    return found;
}

/* The index of a field that holds a value of the row, or -1. */
static int value_field(ogrdelta_cursor *cursor, const char *name)
{
    if (!cursor)
        return -1;
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(cursor);
    int field = OGR_FD_GetFieldIndex(definition, name),
        first_own = OGR_FD_GetFieldIndex(definition, "delta_kind");
    return first_own < 0 || field < first_own || EQUAL(name, "delta_seq") ? field : -1;
}

/* The delta's columns, and then those that only old or held rows have. */
static void put_columns(reader *state, od_buffer *out)
{
    enum { NOW, BEFORE, HELD, TABLES };
    ogrdelta_cursor *cursors[TABLES] = {state->now.cursor, state->before,
                                        state->held.rows ? state->held.cursor : NULL};
    size_t most = 1;
    for (int table = 0; table < TABLES; table++)
        most += cursors[table] ? (size_t)OGR_FD_GetFieldCount(ogrdelta_cursor_definition(cursors[table])) : 0;
    state->now.columns = CPLCalloc(most, sizeof(report_column));
    state->held.columns = CPLCalloc(most, sizeof(report_column));
    od_json_open(out, NULL, '[');
    for (int table = 0; table < TABLES; table++) {
        OGRFeatureDefnH definition = cursors[table] ? ogrdelta_cursor_definition(cursors[table]) : NULL;
        for (int i = 0; definition && i < OGR_FD_GetFieldCount(definition); i++) {
            const char *name = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(definition, i));
            int fields[TABLES];
            for (int other = 0; other < TABLES; other++)
                fields[other] = value_field(cursors[other], name);
            if (fields[table] < 0 || (table > NOW && fields[NOW] >= 0) ||
                (table > BEFORE && fields[BEFORE] >= 0))
                continue;
            fields[table] = i; /* two names may differ only in case */
            bool key = is_key(state, name);
            state->now.columns[state->column_count] = (report_column){fields[NOW], fields[BEFORE], key};
            state->held.columns[state->column_count++] = (report_column){fields[HELD], -1, key};
            od_json_open(out, NULL, '{');
            od_json_bool(out, "key", key);
            od_json_text(out, "name", name);
            od_json_close(out, '}');
        }
    }
    od_json_close(out, ']');
}

static void put_crs(reader *state, od_buffer *out)
{
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(state->now.cursor);
    int count = OGR_FD_GetGeomFieldCount(definition);
    OGRSpatialReferenceH system =
        count ? OGR_GFld_GetSpatialRef(OGR_FD_GetGeomFieldDefn(definition, 0)) : NULL;
    bool angular = system && OSRIsGeographic(system);
    state->step = report_step(system);
    od_json_open(out, "crs", '{');
    od_json_bool(out, "spatial", count > 0);
    od_json_bool(out, "angular", angular);
    od_json_real(out, "step", state->step);
    od_json_real(out, "metres",
                 !system   ? NAN
                 : angular ? OSRGetAngularUnits(system, NULL) * OSRGetSemiMajor(system, NULL)
                           : OSRGetLinearUnits(system, NULL));
    od_json_text(out, "name", system ? OSRGetName(system) : NULL);
    od_json_open(out, "undrawn", '[');
    for (int i = 1; i < count; i++)
        if (!report_is_drawn(definition, i))
            od_json_text(out, NULL, OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(definition, i)));
    od_json_close(out, ']');
    od_json_close(out, '}');
}

static void put_changed(reader *state, od_buffer *out, const char *changed)
{
    if (*changed && state->last_changed && strcmp(changed, state->last_changed) == 0) {
        od_json_bool(out, NULL, true); /* as in the last row that has any */
        return;
    }
    od_json_text(out, NULL, changed);
    if (*changed) {
        CPLFree(state->last_changed);
        state->last_changed = CPLStrdup(changed);
    }
}

/* Whether a stored row is only a key because the store keeps no features. */
static bool is_forgotten(const reader *state, OGRFeatureH row, bool is_before)
{
    bool bare = !state->keeps_features;
    for (int i = 0; bare && i < state->column_count; i++) {
        const report_column *column = &state->now.columns[i];
        int field = is_before ? column->before : column->now;
        bare = column->is_key || field < 0 || !OGR_F_IsFieldSetAndNotNull(row, field) ||
               EQUAL(OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(row, field)), "delta_seq");
    }
    return bare && !(OGR_F_GetGeometryRef(row) && !is_key(state, "geometry"));
}

static bool has(OGRFeatureH row, int field)
{
    return field >= 0 && OGR_F_IsFieldSetAndNotNull(row, field);
}

/* Whether its only geometry differs from the old one by noise at most. */
static bool has_stayed(const source *from, OGRFeatureH row)
{
    return OGR_F_GetGeomFieldCount(row) == 1 && has(row, from->own[SHIFT]) &&
           OGR_F_GetFieldAsDouble(row, from->own[SHIFT]) == 0;
}

/* A row that is being read. */
typedef struct visited {
    const source *from;
    report_pick *pick;
    report_row row;
    OGRGeometryH shape, old_shape;
    bool draws_old;
} visited;

static void put_notes(od_buffer *out, const visited *item)
{
    od_buffer notes = {0};
    OGRFeatureH now = item->row.now;
    const int *own = item->from->own;
    od_json_open(&notes, NULL, '{');
    for (int i = 0; i < OWN_FIELDS; i++)
        if ((i >= NOTED || (i == KIND && item->pick->kind == REPORT_HELD)) && has(now, own[i]))
            od_json_text(&notes, OWN_NAMES[i] + strlen("delta_"), OGR_F_GetFieldAsString(now, own[i]));
    if (item->row.before)
        report_put_hidden_changes(&notes, item->row, item->shape, item->old_shape);
    od_json_close(&notes, '}');
    if (notes.size > strlen("{}"))
        od_json_raw(out, NULL, od_buffer_text(&notes));
    out->failed |= notes.failed;
    od_buffer_free(&notes);
}

static void put_row(reader *state, od_buffer *out, const visited *item)
{
    report_row row = item->row;
    const int kind = item->pick->kind, *own = item->from->own;
    int64_t cap = state->caps[REPORT_VERTICES][kind],
            stride = MAX(1, (item->pick->costs[REPORT_VERTICES] + cap - 1) / cap);
    bool unknown = kind == OGRDELTA_UPDATED ? !row.before
                                            : kind == OGRDELTA_DELETED && is_forgotten(state, row.now, false);
    int flags = (stride > 1 ? THINNED : 0) | (unknown ? OLD_UNKNOWN : 0);
    od_json_open(out, NULL, '[');
    od_json_integer(out, NULL, kind);
    put_changed(state, out, has(row.now, own[CHANGED]) ? OGR_F_GetFieldAsString(row.now, own[CHANGED]) : "");
    od_json_real(out, NULL, has(row.now, own[SHIFT]) ? OGR_F_GetFieldAsDouble(row.now, own[SHIFT]) : NAN);
    report_put_values(out, row, item->from->columns, state->column_count, state->caps[REPORT_TEXT][kind]);
    if (!report_put_shape(out, item->shape, state->step, stride))
        flags |= OFF_THE_MAP;
    if (!item->draws_old)
        od_json_text(out, NULL, NULL);
    else if (!report_put_shape(out, item->old_shape, state->step, stride))
        flags |= OFF_THE_MAP;
    od_json_integer(out, NULL, flags);
    put_notes(out, item);
    od_json_close(out, ']');
}

/* Measures the row, and writes it unless `out` is NULL. */
static ogrdelta_status visit(reader *state, od_buffer *out, report_pick *pick, ogrdelta_error *error)
{
    visited item = {.from = pick->kind == REPORT_HELD ? &state->held : &state->now, .pick = pick};
    report_row *row = &item.row;
    ogrdelta_status status = ogrdelta_cursor_read(item.from->cursor, pick->row, &row->now, error);
    if (status == OGRDELTA_OK && pick->before >= 0 && state->before)
        status = ogrdelta_cursor_read(state->before, pick->before, &row->before, error);
    if (row->before && is_forgotten(state, row->before, true)) {
        OGR_F_Destroy(row->before);
        row->before = NULL;
    }
    item.shape = report_shape_of(row->now);
    item.old_shape = report_shape_of(row->before);
    item.draws_old =
        row->before && !has_stayed(item.from, row->now) && !OGR_G_Equals(item.shape, item.old_shape);
    if (status == OGRDELTA_OK && out) {
        put_row(state, out, &item);
    } else if (status == OGRDELTA_OK) {
        pick->costs[REPORT_VERTICES] =
            report_vertices(item.shape) + (item.draws_old ? report_vertices(item.old_shape) : 0);
        pick->costs[REPORT_TEXT] = report_values_size(*row, item.from->columns, state->column_count);
    }
    OGR_G_DestroyGeometry(item.shape);
    OGR_G_DestroyGeometry(item.old_shape);
    OGR_F_Destroy(row->now);
    OGR_F_Destroy(row->before);
    return status;
}

static ogrdelta_status visit_all(report_rows *rows, reader *state, od_buffer *out, ogrdelta_error *error)
{
    for (size_t i = 0; i < state->pick_count; i++)
        if (report_go_on((double)rows->visits++ / (double)rows->picks / 2, error) ||
            visit(state, out, &state->picks[i], error))
            return error->status;
    return OGRDELTA_OK;
}

static void set_caps(reader *state, int cost, int64_t budget)
{
    int64_t wanted[REPORT_KINDS] = {0}, shares[REPORT_KINDS],
            *sizes = CPLCalloc(state->pick_count + 1, sizeof *sizes);
    for (size_t i = 0; i < state->pick_count; i++)
        wanted[state->picks[i].kind] += state->picks[i].costs[cost];
    report_share_among_kinds(wanted, budget, shares);
    for (int kind = 0; kind < REPORT_KINDS; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < state->pick_count; i++)
            if (state->picks[i].kind == kind)
                sizes[count++] = state->picks[i].costs[cost];
        state->caps[cost][kind] = report_fair_cap(sizes, count, shares[kind]);
    }
    CPLFree(sizes);
}

static void share_cost(report_rows *rows, int cost)
{
    for (size_t i = 0; i < rows->count; i++) {
        const reader *state = &rows->layers[i];
        rows->changes[i] = rows->unchanged[i] = 0;
        for (const report_pick *pick = state->picks; pick < state->picks + state->pick_count; pick++)
            (pick->kind == OGRDELTA_UNCHANGED ? rows->unchanged : rows->changes)[i] += pick->costs[cost];
    }
    report_share_among_layers(rows->changes, rows->unchanged, rows->count, BUDGETS[cost]);
    for (size_t i = 0; i < rows->count; i++)
        set_caps(&rows->layers[i], cost, rows->changes[i]);
}

static ogrdelta_status open_layers(report_rows *rows, ogrdelta_delta *delta, ogrdelta_error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        reader *state = &rows->layers[i];
        state->delta = ogrdelta_layer(delta, (int)i);
        const char *keep = ogrdelta_item(state->delta, "KEEP");
        state->keeps_features = keep && strcmp(keep, "features") == 0;
        if (open_cursors(state, error))
            return error->status;
        put_columns(state, &state->columns);
        for (ogrdelta_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
            rows->changes[i] += ogrdelta_count(state->delta, kind);
        rows->unchanged[i] = MAX(0, state->now.rows - rows->changes[i]);
        rows->changes[i] = state->now.rows - rows->unchanged[i] + state->held.rows;
    }
    return OGRDELTA_OK;
}

ogrdelta_status report_choose_rows(ogrdelta_delta *delta, report_rows **made, ogrdelta_error *error)
{
    report_rows *rows = *made = CPLCalloc(1, sizeof *rows);
    while (ogrdelta_layer(delta, (int)rows->count))
        rows->count++;
    rows->layers = CPLCalloc(rows->count + 1, sizeof *rows->layers);
    rows->changes = CPLCalloc(rows->count + 1, sizeof *rows->changes);
    rows->unchanged = CPLCalloc(rows->count + 1, sizeof *rows->unchanged);
    if (open_layers(rows, delta, error))
        return error->status;
    report_share_among_layers(rows->changes, rows->unchanged, rows->count, MOST_ROWS);
    for (size_t i = 0; i < rows->count; i++) {
        reader *state = &rows->layers[i];
        if (report_sample(state->delta, state->now.cursor, state->now.rows, state->held.rows,
                          rows->changes[i], &state->picks, &state->pick_count, error))
            return error->status;
        rows->picks += state->pick_count;
    }
    for (size_t i = 0; i < rows->count; i++)
        if (visit_all(rows, &rows->layers[i], NULL, error))
            return error->status;
    for (int cost = 0; cost < REPORT_COSTS; cost++)
        share_cost(rows, cost);
    return OGRDELTA_OK;
}

void report_rows_free(report_rows *rows)
{
    for (reader *state = rows->layers; state < rows->layers + rows->count; state++) {
        ogrdelta_cursor_close(state->now.cursor);
        ogrdelta_cursor_close(state->held.cursor);
        ogrdelta_cursor_close(state->before);
        CPLFree(state->now.columns);
        CPLFree(state->held.columns);
        CPLFree(state->picks);
        CPLFree(state->last_changed);
        od_buffer_free(&state->columns);
    }
    CPLFree(rows->layers);
    CPLFree(rows->changes);
    CPLFree(rows->unchanged);
    CPLFree(rows);
}

ogrdelta_status report_put_rows(od_buffer *out, report_rows *rows, int layer, ogrdelta_error *error)
{
    reader *state = &rows->layers[layer];
    od_json_raw(out, "columns", od_buffer_text(&state->columns));
    out->failed |= state->columns.failed;
    put_crs(state, out);
    od_json_integer(out, "heldRows", state->held.rows);
    od_json_open(out, "rows", '[');
    ogrdelta_status status = visit_all(rows, state, out, error);
    od_json_close(out, ']');
    return status;
}
