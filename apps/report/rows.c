/* The rows of the page. A browser must hold them all, so rows, vertices and text each have a budget. It is
 * shared evenly: first among the kinds, so that a few deletes are never lost among many updates, and then
 * among a kind's rows. A row is [kind, changed fields, shift, values, shape, old shape, flags]. */
#include <cpl_conv.h>
#include <math.h>
#include <ogr_srs_api.h>

#include "parts.h"

enum { KINDS = OGRDELTA_UNCHANGED + 1, MOST_ROWS = 120000 };
enum { VERTICES, TEXT, COSTS };
static const int64_t BUDGETS[COSTS] = {[VERTICES] = 2000000, [TEXT] = 20000000};

/* A row's flags. */
enum { THINNED = 1, OFF_THE_MAP = 2, OLD_UNKNOWN = 4 };

typedef struct pick {
    int64_t row, before; /* `before` is its row in delta_before, or -1 */
    int kind;
    int64_t costs[COSTS];
} pick;

typedef struct reader {
    ogrdelta_delta *delta;
    ogrdelta_cursor *now, *before;
    int64_t rows;
    bool keeps_features;
    int kind_field, changed_field, shift_field;
    report_column *columns;
    int column_count;
    double step;
    pick *picks;
    size_t pick_count;
    int64_t caps[COSTS][KINDS];
    char *last_changed;
} reader;

/* The highest cap under which the sizes add up to no more than the budget. */
static int64_t fair_cap(const int64_t *sizes, size_t count, int64_t budget)
{
    int64_t low = 1, high = budget;
    while (low < high) {
        int64_t cap = (low + high + 1) / 2, sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += MIN(sizes[i], cap);
        if (sum <= budget)
            low = cap;
        else
            high = cap - 1;
    }
    return low;
}

static ogrdelta_status go_on(double done, ogrdelta_error *error)
{
    if (cli_progress(done, NULL, "Writing the report"))
        return OGRDELTA_OK;
    *error = (ogrdelta_error){OGRDELTA_CANCELLED, "interrupted; no report was written"};
    return error->status;
}

static ogrdelta_status open_cursors(reader *state, ogrdelta_error *error)
{
    ogrdelta_table *table = NULL, *before = NULL;
    if (ogrdelta_table_get(state->delta, ogrdelta_table_name(state->delta, 0), &table, error) ||
        ogrdelta_table_get(state->delta, "delta_before", &before, error) ||
        ogrdelta_cursor_open(table, &state->now, error) ||
        (before && ogrdelta_cursor_open(before, &state->before, error)))
        return error->status;
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(state->now);
    state->rows = ogrdelta_table_rows(table);
    state->kind_field = OGR_FD_GetFieldIndex(definition, "delta_kind");
    state->changed_field = OGR_FD_GetFieldIndex(definition, "delta_changed_fields");
    state->shift_field = OGR_FD_GetFieldIndex(definition, "delta_shift");
    if (state->changed_field >= 0)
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

static void add_column(reader *state, od_buffer *out, const char *name, int now, int before)
{
    report_column column = {.now = now, .before = before, .is_key = is_key(state, name)};
    od_json_open(out, NULL, '{');
    od_json_bool(out, "key", column.is_key);
    od_json_text(out, "name", name);
    od_json_close(out, '}');
    state->columns[state->column_count++] = column;
}

static void put_columns(reader *state, od_buffer *out)
{
    OGRFeatureDefnH now = ogrdelta_cursor_definition(state->now);
    OGRFeatureDefnH before = state->before ? ogrdelta_cursor_definition(state->before) : NULL;
    int before_count = before ? OGR_FD_GetFieldCount(before) : 0;
    state->columns = CPLCalloc((size_t)OGR_FD_GetFieldCount(now) + before_count, sizeof *state->columns);
    od_json_open(out, "columns", '[');
    /* The fields of DETAIL come last. */
    for (int i = 0; i < state->changed_field; i++) {
        const char *name = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(now, i));
        if (i != state->kind_field)
            add_column(state, out, name, i, before ? OGR_FD_GetFieldIndex(before, name) : -1);
    }
    for (int i = 0; i < before_count; i++) {
        const char *name = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(before, i));
        if (OGR_FD_GetFieldIndex(now, name) < 0)
            add_column(state, out, name, -1, i);
    }
    od_json_close(out, ']');
}

static void put_crs(reader *state, od_buffer *out)
{
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(state->now);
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

/* Makes the cursor read `delta_kind` alone, or everything again. */
static void read_only_kinds(const reader *state, bool only)
{
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(state->now);
    for (int i = 0; i < OGR_FD_GetFieldCount(definition); i++)
        OGR_Fld_SetIgnored(OGR_FD_GetFieldDefn(definition, i), only && i != state->kind_field);
    for (int i = 0; i < OGR_FD_GetGeomFieldCount(definition); i++)
        OGR_GFld_SetIgnored(OGR_FD_GetGeomFieldDefn(definition, i), only);
}

static ogrdelta_status read_kinds(reader *state, unsigned char *kinds, int64_t *counts, ogrdelta_error *error)
{
    read_only_kinds(state, true);
    for (int64_t row = 0; row < state->rows; row++) {
        OGRFeatureH feature = NULL;
        if (go_on(0.3 * (double)row / (double)state->rows, error) ||
            ogrdelta_cursor_read(state->now, row, &feature, error))
            return error->status;
        const char *name = OGR_F_GetFieldAsString(feature, state->kind_field);
        for (kinds[row] = 0; kinds[row] < KINDS - 1 && strcmp(name, ogrdelta_kind_name(kinds[row])) != 0;)
            kinds[row]++;
        counts[kinds[row]]++;
        OGR_F_Destroy(feature);
    }
    read_only_kinds(state, false);
    return OGRDELTA_OK;
}

/* Unchanged rows get only the room that the changes leave. */
static void share_among_kinds(const int64_t *wanted, int64_t budget, int64_t *shares)
{
    int64_t cap = fair_cap(wanted, OGRDELTA_UNCHANGED, budget);
    for (int kind = 0; kind < KINDS; kind++) {
        shares[kind] = MIN(wanted[kind], kind == OGRDELTA_UNCHANGED ? budget : cap);
        budget -= shares[kind];
    }
}

/* Of a kind with too many rows, it takes some at even intervals. */
static ogrdelta_status pick_rows(reader *state, ogrdelta_error *error)
{
    int64_t counts[KINDS] = {0}, shares[KINDS], seen[KINDS] = {0};
    unsigned char *kinds = CPLMalloc((size_t)state->rows + 1);
    ogrdelta_status status = read_kinds(state, kinds, counts, error);
    share_among_kinds(counts, MOST_ROWS, shares);
    state->picks = CPLCalloc((size_t)MIN(state->rows, MOST_ROWS) + 1, sizeof *state->picks);
    for (int64_t row = 0; status == OGRDELTA_OK && row < state->rows; row++) {
        int kind = kinds[row];
        int64_t rank = seen[kind]++;
        if ((rank + 1) * shares[kind] / counts[kind] > rank * shares[kind] / counts[kind])
            state->picks[state->pick_count++] =
                (pick){.row = row, .kind = kind, .before = kind == OGRDELTA_UPDATED ? rank : -1};
    }
    CPLFree(kinds);
    return status;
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
        int field = is_before ? state->columns[i].before : state->columns[i].now;
        bare = state->columns[i].is_key || field < 0 || !OGR_F_IsFieldSetAndNotNull(row, field) ||
               EQUAL(OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(row, field)), "delta_seq");
    }
    return bare && !(OGR_F_GetGeometryRef(row) && !is_key(state, "geometry"));
}

/* The shapes are the new one, and the old one or NULL if it is the same. */
static void put_row(reader *state, od_buffer *out, const pick *item, report_row row, OGRGeometryH *shapes)
{
    int64_t cap = state->caps[VERTICES][item->kind], stride = MAX(1, (item->costs[VERTICES] + cap - 1) / cap);
    bool unknown = item->kind == OGRDELTA_UPDATED
                       ? !row.before
                       : item->kind == OGRDELTA_DELETED && is_forgotten(state, row.now, false);
    int flags = (stride > 1 ? THINNED : 0) | (unknown ? OLD_UNKNOWN : 0);
    bool moved = OGR_F_IsFieldSetAndNotNull(row.now, state->shift_field);
    od_json_open(out, NULL, '[');
    od_json_integer(out, NULL, item->kind);
    put_changed(state, out, OGR_F_GetFieldAsString(row.now, state->changed_field));
    od_json_real(out, NULL, moved ? OGR_F_GetFieldAsDouble(row.now, state->shift_field) : NAN);
    report_put_values(out, row, state->columns, state->column_count, state->caps[TEXT][item->kind]);
    for (int side = 0; side < 2; side++) {
        if (!shapes[side])
            od_json_text(out, NULL, NULL);
        else if (!report_put_shape(out, shapes[side], state->step, stride))
            flags |= OFF_THE_MAP;
    }
    od_json_integer(out, NULL, flags);
    od_json_close(out, ']');
}

/* Whether its only geometry differs from the old one by noise at most. */
static bool has_stayed(const reader *state, OGRFeatureH row)
{
    return OGR_F_GetGeomFieldCount(row) == 1 && OGR_F_IsFieldSetAndNotNull(row, state->shift_field) &&
           OGR_F_GetFieldAsDouble(row, state->shift_field) == 0;
}

/* Measures the row, and writes it unless `out` is NULL. */
static ogrdelta_status visit(reader *state, od_buffer *out, pick *item, ogrdelta_error *error)
{
    report_row row = {0};
    ogrdelta_status status = ogrdelta_cursor_read(state->now, item->row, &row.now, error);
    if (status == OGRDELTA_OK && item->before >= 0 && state->before)
        status = ogrdelta_cursor_read(state->before, item->before, &row.before, error);
    if (row.before && is_forgotten(state, row.before, true)) {
        OGR_F_Destroy(row.before);
        row.before = NULL;
    }
    OGRGeometryH shapes[] = {report_shape_of(row.now), report_shape_of(row.before)};
    if (!row.before || has_stayed(state, row.now) || OGR_G_Equals(shapes[0], shapes[1])) {
        OGR_G_DestroyGeometry(shapes[1]);
        shapes[1] = NULL;
    }
    if (status == OGRDELTA_OK && out) {
        put_row(state, out, item, row, shapes);
    } else if (status == OGRDELTA_OK) {
        item->costs[VERTICES] = report_vertices(shapes[0]) + (shapes[1] ? report_vertices(shapes[1]) : 0);
        item->costs[TEXT] = report_values_size(row, state->columns, state->column_count);
    }
    OGR_G_DestroyGeometry(shapes[0]);
    OGR_G_DestroyGeometry(shapes[1]);
    OGR_F_Destroy(row.now);
    OGR_F_Destroy(row.before);
    return status;
}

static ogrdelta_status visit_all(reader *state, od_buffer *out, ogrdelta_error *error)
{
    for (size_t i = 0; i < state->pick_count; i++)
        if (go_on((out ? 0.6 : 0.3) + 0.3 * (double)i / (double)state->pick_count, error) ||
            visit(state, out, &state->picks[i], error))
            return error->status;
    return OGRDELTA_OK;
}

static void set_caps(reader *state, int cost)
{
    int64_t wanted[KINDS] = {0}, shares[KINDS], *sizes = CPLCalloc(state->pick_count + 1, sizeof *sizes);
    for (size_t i = 0; i < state->pick_count; i++)
        wanted[state->picks[i].kind] += state->picks[i].costs[cost];
    share_among_kinds(wanted, BUDGETS[cost], shares);
    for (int kind = 0; kind < KINDS; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < state->pick_count; i++)
            if (state->picks[i].kind == kind)
                sizes[count++] = state->picks[i].costs[cost];
        state->caps[cost][kind] = fair_cap(sizes, count, shares[kind]);
    }
    CPLFree(sizes);
}

ogrdelta_status report_put_rows(od_buffer *out, ogrdelta_delta *delta, ogrdelta_error *error)
{
    const char *keep = ogrdelta_item(delta, "KEEP");
    reader state = {.delta = delta, .keeps_features = keep && strcmp(keep, "features") == 0};
    ogrdelta_status status;
    if ((status = open_cursors(&state, error)) != OGRDELTA_OK)
        goto cleanup;
    put_columns(&state, out);
    put_crs(&state, out);
    if ((status = pick_rows(&state, error)) != OGRDELTA_OK ||
        (status = visit_all(&state, NULL, error)) != OGRDELTA_OK)
        goto cleanup;
    for (int cost = 0; cost < COSTS; cost++)
        set_caps(&state, cost);
    od_json_open(out, "rows", '[');
    status = visit_all(&state, out, error);
    od_json_close(out, ']');
cleanup:
    ogrdelta_cursor_close(state.now);
    ogrdelta_cursor_close(state.before);
    CPLFree(state.columns);
    CPLFree(state.picks);
    CPLFree(state.last_changed);
    return status;
}
