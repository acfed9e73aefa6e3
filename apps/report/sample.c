/* Chooses the rows of a delta that has too many for a page. Each kind has an equal claim, so that a few
 * deletes are never lost among many updates. Of the updates, those that an approver must see come first: some
 * for every column, the largest moves and the least sure matches. The rest are taken at even intervals. */
#include <cpl_conv.h>

#include "parts.h"

int64_t report_fair_cap(const int64_t *sizes, size_t count, int64_t budget)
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

void report_share_among_kinds(const int64_t *wanted, int64_t budget, int64_t *shares)
{
    memcpy(shares, wanted, REPORT_KINDS * sizeof *shares);
    shares[OGRDELTA_UNCHANGED] = 0;
    int64_t cap = report_fair_cap(shares, REPORT_KINDS, budget);
    for (int kind = 0; kind < REPORT_KINDS; kind++) {
        shares[kind] = MIN(shares[kind], cap);
        budget -= shares[kind];
    }
    shares[OGRDELTA_UNCHANGED] = MAX(0, MIN(wanted[OGRDELTA_UNCHANGED], budget));
}

void report_share_among_layers(int64_t *changes, const int64_t *unchanged, size_t count, int64_t budget)
{
    int64_t cap = report_fair_cap(changes, count, budget);
    for (size_t i = 0; i < count; i++) {
        changes[i] = MIN(changes[i], cap);
        budget -= changes[i];
    }
    cap = budget > 0 ? report_fair_cap(unchanged, count, budget) : 0;
    for (size_t i = 0; i < count; i++)
        changes[i] += MIN(unchanged[i], cap);
}

enum { MOVE, DOUBT, MEASURES };

typedef struct candidate {
    float measures[MEASURES];
    unsigned char kind;
    bool chosen;
} candidate;

typedef struct sampler {
    ogrdelta_cursor *cursor;
    candidate *rows;
    int64_t count;
    size_t most_first; /* of the updates, for the columns and for each measure */
    const ogrdelta_cause *const *causes;
    int64_t *quotas; /* how many more rows each cause may choose */
} sampler;

static void set_quotas(sampler *state)
{
    size_t count = 0;
    while (state->causes[count])
        count++;
    state->quotas = CPLCalloc(count + 1, sizeof *state->quotas);
    for (size_t i = 0; i < count; i++)
        state->quotas[i] = state->causes[i]->rows;
    int64_t cap = report_fair_cap(state->quotas, count, (int64_t)state->most_first);
    for (size_t i = 0; i < count; i++)
        state->quotas[i] = count - i <= state->most_first ? MIN(state->quotas[i], cap) : 0;
}

static bool is_listed(const char *list, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = list; size && (at = strstr(at, name)) != NULL; at++)
        if ((at == list || at[-1] == ',') && (!at[size] || at[size] == ','))
            return true;
    return false;
}

/* Makes the cursor read only these fields, or with none everything again. */
static void read_only(ogrdelta_cursor *cursor, const int *fields, size_t count)
{
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(cursor);
    for (int i = 0; i < OGR_FD_GetFieldCount(definition); i++)
        OGR_Fld_SetIgnored(OGR_FD_GetFieldDefn(definition, i), count > 0);
    for (int i = 0; i < OGR_FD_GetGeomFieldCount(definition); i++)
        OGR_GFld_SetIgnored(OGR_FD_GetGeomFieldDefn(definition, i), count > 0);
    for (size_t i = 0; i < count; i++)
        if (fields[i] >= 0)
            OGR_Fld_SetIgnored(OGR_FD_GetFieldDefn(definition, fields[i]), FALSE);
}

/* Reads each row's kind and, if the updates must be sampled, what makes one matter. */
static ogrdelta_status read_candidates(sampler *state, bool weighs, int64_t *counts, ogrdelta_error *error)
{
    enum { KIND, CHANGED, SHIFT, CONFIDENCE, FIELDS };
    OGRFeatureDefnH definition = ogrdelta_cursor_definition(state->cursor);
    const int fields[FIELDS] = {
        report_own_field(definition, "delta_kind"), report_own_field(definition, "delta_changed_fields"),
        report_own_field(definition, "delta_shift"), report_own_field(definition, "delta_confidence")};
    read_only(state->cursor, fields, weighs ? FIELDS : 1);
    for (int64_t i = 0; i < state->count; i++) {
        candidate *row = &state->rows[i];
        OGRFeatureH feature = NULL;
        if (report_go_on(0, error) || ogrdelta_cursor_read(state->cursor, i, &feature, error))
            return error->status;
        const char *name = OGR_F_GetFieldAsString(feature, fields[KIND]);
        while (row->kind < OGRDELTA_UNCHANGED && strcmp(name, ogrdelta_kind_name(row->kind)) != 0)
            row->kind++;
        counts[row->kind]++;
        if (weighs && row->kind == OGRDELTA_UPDATED) {
            row->measures[MOVE] = (float)OGR_F_GetFieldAsDouble(feature, fields[SHIFT]);
            if (fields[CONFIDENCE] >= 0 && OGR_F_IsFieldSetAndNotNull(feature, fields[CONFIDENCE]))
                row->measures[DOUBT] = (float)(1 - OGR_F_GetFieldAsDouble(feature, fields[CONFIDENCE]));
            const char *changed = OGR_F_GetFieldAsString(feature, fields[CHANGED]);
            for (size_t cause = 0; state->causes[cause]; cause++) {
                bool claims = state->quotas[cause] && is_listed(changed, state->causes[cause]->column);
                state->quotas[cause] -= claims;
                row->chosen |= claims;
            }
        }
        OGR_F_Destroy(feature);
    }
    read_only(state->cursor, NULL, 0);
    return OGRDELTA_OK;
}

static int descending(const void *a, const void *b)
{
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

static void choose_highest(sampler *state, int measure)
{
    float *sorted = CPLMalloc(((size_t)state->count + 1) * sizeof *sorted);
    size_t count = 0, ties = 0;
    for (int64_t i = 0; i < state->count; i++)
        if (state->rows[i].measures[measure] > 0)
            sorted[count++] = state->rows[i].measures[measure];
    qsort(sorted, count, sizeof *sorted, descending);
    count = MIN(count, state->most_first);
    while (ties < count && sorted[count - 1 - ties] == sorted[count - 1])
        ties++;
    for (int64_t i = 0; count && i < state->count; i++) {
        float own = state->rows[i].measures[measure];
        bool is_tie = ties && own == sorted[count - 1];
        ties -= is_tie;
        state->rows[i].chosen |= is_tie || own > sorted[count - 1];
    }
    CPLFree(sorted);
}

static bool is_at_interval(int64_t rank, int64_t share, int64_t count)
{
    return count > 0 && (rank + 1) * share / count > rank * share / count;
}

static size_t fill_shares(const sampler *state, int64_t *counts, int64_t *shares, report_pick *picks)
{
    int64_t seen[REPORT_KINDS] = {0}, updates = 0;
    size_t count = 0;
    for (int64_t i = 0; i < state->count; i++) {
        counts[OGRDELTA_UPDATED] -= state->rows[i].chosen;
        shares[OGRDELTA_UPDATED] -= state->rows[i].chosen;
    }
    for (int64_t i = 0; i < state->count; i++) {
        int kind = state->rows[i].kind;
        int64_t before = kind == OGRDELTA_UPDATED ? updates++ : -1;
        if (state->rows[i].chosen || is_at_interval(seen[kind]++, shares[kind], counts[kind]))
            picks[count++] = (report_pick){.row = i, .kind = kind, .before = before};
    }
    for (int64_t i = 0; i < counts[REPORT_HELD]; i++)
        if (is_at_interval(i, shares[REPORT_HELD], counts[REPORT_HELD]))
            picks[count++] = (report_pick){.row = i, .kind = REPORT_HELD, .before = -1};
    return count;
}

ogrdelta_status report_sample(ogrdelta_delta *delta, ogrdelta_cursor *cursor, int64_t rows, int64_t held,
                              int64_t most, report_pick **picks, size_t *count, ogrdelta_error *error)
{
    int64_t counts[REPORT_KINDS] = {[REPORT_HELD] = held}, shares[REPORT_KINDS];
    /* Together, the updates that come first fit into the smallest share of a kind. */
    sampler state = {
        .cursor = cursor, .count = rows, .most_first = (size_t)most / (REPORT_KINDS - 1) / (1 + MEASURES)};
    if (ogrdelta_causes(delta, &state.causes, error))
        return error->status;
    set_quotas(&state);
    state.rows = CPLCalloc((size_t)rows + 1, sizeof *state.rows);
    ogrdelta_status status = read_candidates(&state, rows + held > most, counts, error);
    if (status == OGRDELTA_OK) {
        for (int measure = 0; measure < MEASURES; measure++)
            choose_highest(&state, measure);
        report_share_among_kinds(counts, most, shares);
        *picks = CPLCalloc((size_t)most + REPORT_KINDS, sizeof **picks);
        *count = fill_shares(&state, counts, shares, *picks);
    }
    CPLFree(state.rows);
    CPLFree(state.quotas);
    return status;
}
