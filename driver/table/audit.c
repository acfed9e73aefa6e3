#include "table/audit.h"

#include <stdlib.h>

#include "base/record.h"
#include "diff/replay.h"
#include "store/links.h"
#include "store/seen.h"
#include "store/versions.h"

#define TEXT(name_)                                                                                          \
    {                                                                                                        \
        .name = (name_), .type = OFTString                                                                   \
    }
#define COUNT(name_)                                                                                         \
    {                                                                                                        \
        .name = (name_), .type = OFTInteger64                                                                \
    }
#define TIME(name_)                                                                                          \
    {                                                                                                        \
        .name = (name_), .type = OFTDateTime                                                                 \
    }

const char *const od_audit_names[OD_AUDIT_COUNT] = {"delta_events", "delta_runs", "delta_hashes",
                                                    "delta_links"};

static const od_column EVENTS[] = {COUNT("run_id"),   TEXT("policy_version"), TEXT("layer"),
                                   TEXT("stable_id"), TEXT("kind"),           TEXT("old_hash"),
                                   TEXT("new_hash"),  TEXT("changed_fields"), TIME("applied_at")};
static const od_column RUNS[] = {COUNT("run_id"),        TIME("applied_at"),    COUNT("inserted"),
                                 COUNT("updated"),       COUNT("deleted"),      COUNT("rehashed"),
                                 COUNT("unchanged"),     TEXT("source_name"),   COUNT("source_size"),
                                 TEXT("policy_version"), TEXT("policy_digest"), TEXT("undeclared_columns"),
                                 TEXT("overrides"),      TEXT("status"),        COUNT("undoes_run"),
                                 TEXT("delta_id"),       TEXT("store_id")};
static const od_column HASHES[] = {TEXT("stable_id"), TEXT("content_hash"), TIME("first_seen"),
                                   TIME("last_seen")};

static const od_column LINKS[] = {COUNT("run_id"),
                                  TEXT("parent_id"),
                                  TEXT("child_id"),
                                  TEXT("relation"),
                                  {.name = "share", .type = OFTReal}};

typedef struct auditor {
    od_store *store;
    const od_head *head;
    ogrdelta_table *table;
    od_arena arena;
    od_buffer runs, batch, key;
    bool dated;       /* the runs show their effective times */
    bool detailed;    /* and their changes of schema */
    bool names_layer; /* in a first column */
} auditor;

static od_status flush(auditor *state, od_error *error)
{
    ogrdelta_table *table = state->table;
    uint64_t offset = 0;
    OD_TRY(od_buffer_check(&table->own_refs, error));
    OD_TRY(od_buffer_check(&state->key, error));
    OD_TRY(od_spool_append(table->own_spool, &state->batch, &offset, error));
    table->refs = OD_ITEMS(&table->own_refs, uint64_t);
    for (; table->count < OD_ITEM_COUNT(&table->own_refs, uint64_t); table->count++)
        OD_ITEMS(&table->own_refs, uint64_t)[table->count] += offset;
    state->batch.size = 0;
    return OGRDELTA_OK;
}

/* `row` may end in columns, such as `delta_seq`, that the table does not show. */
static od_status add_row(auditor *state, const od_value *row, size_t count, od_error *error)
{
    enum { BATCH_SIZE = 256 << 10 };
    uint64_t start = od_item_begin(&state->batch);
    if (state->names_layer)
        od_record_put_text(&state->batch, state->head->layer);
    for (size_t i = 0; i < count && i + state->names_layer < state->table->schema.count; i++)
        od_record_put(&state->batch, &row[i]);
    od_item_end(&state->batch, start);
    od_put(&state->table->own_refs, &start, sizeof start);
    return state->batch.size < BATCH_SIZE ? OGRDELTA_OK : flush(state, error);
}

static od_value stable_id(auditor *state, const od_version *version)
{
    state->key.size = 0;
    od_key_print(version->key, &state->key);
    return od_bytes(OD_TEXT, od_buffer_span(&state->key));
}

static od_value seq_of(const od_version *version)
{
    return version->seq ? od_integer(version->seq) : od_text(NULL);
}

static od_value text_or_null(const char *text)
{
    return od_text(*text ? text : NULL);
}

static od_status add_events(auditor *state, const od_sidecar *sidecar, od_error *error)
{
    od_status status;
    od_changes events = {0};
    od_spool_reader reader = {0};
    const od_run *run = OD_ITEMS(&state->runs, od_run);
    OD_GOTO(od_replay_events(sidecar, 0, NULL, false, &events, error));
    for (size_t i = 0; i < events.count; i++) {
        od_change event;
        char hashes[2][OD_DIGEST_TEXT];
        OD_GOTO(od_changes_read(&events, &reader, events.refs[i], &event, error));
        while (run->number < event.run)
            run++;
        const od_version *now = &event.now.version;
        const od_value row[] = {od_integer(run->number),
                                od_text(run->policy_version),
                                od_text(state->head->layer),
                                stable_id(state, now),
                                od_text(ogrdelta_kind_name(now->kind)),
                                od_digest_value(event.before.version.digest, hashes[0]),
                                od_digest_value(now->digest, hashes[1]),
                                now->changed.size ? od_bytes(OD_TEXT, now->changed) : od_text(NULL),
                                od_time(run->time),
                                seq_of(now)};
        OD_GOTO(add_row(state, row, OD_COUNT(row), error));
    }
cleanup:
    od_changes_free(&events);
    od_buffer_free(&reader.window);
    return status;
}

static od_status add_links(auditor *state, const od_run *run, od_error *error)
{
    for (uint32_t number = run->first_version; number - run->first_version < run->version_count; number++) {
        od_version version;
        OD_TRY(od_versions_get(state->store, number, &version, error));
        od_links links = od_links_of(&version);
        for (od_parent parent; od_links_next(&links, &parent);) {
            size_t child = stable_id(state, &version).bytes.size;
            od_key_print(parent.key, &state->key);
            OD_TRY(od_buffer_check(&state->key, error));
            const od_value row[] = {
                od_integer(run->number),
                od_bytes(OD_TEXT, (od_span){state->key.data + child, state->key.size - child}),
                od_bytes(OD_TEXT, (od_span){state->key.data, child}),
                od_text(od_relation_name(links.relation)), od_real(parent.share)};
            OD_TRY(add_row(state, row, OD_COUNT(row), error));
        }
    }
    return OGRDELTA_OK;
}

static od_status add_run(auditor *state, const od_run *run, int64_t reset_run, bool undone, od_error *error)
{
    const char *status = run->number <= reset_run ? "reset"
                         : undone                 ? "rolled_back"
                         : run->undoes            ? "rollback"
                                                  : "committed";
    const od_value row[] = {od_integer(run->number),
                            od_time(run->time),
                            od_integer((int64_t)run->counts[OGRDELTA_INSERTED]),
                            od_integer((int64_t)run->counts[OGRDELTA_UPDATED]),
                            od_integer((int64_t)run->counts[OGRDELTA_DELETED]),
                            od_integer((int64_t)run->counts[OGRDELTA_REHASHED]),
                            od_integer((int64_t)run->counts[OGRDELTA_UNCHANGED]),
                            text_or_null(run->source_name),
                            run->source_size ? od_integer(run->source_size) : od_text(NULL),
                            od_text(run->policy_version),
                            od_text(run->policy_digest),
                            text_or_null(run->undeclared),
                            text_or_null(run->overrides),
                            od_text(status),
                            run->undoes ? od_integer(run->undoes) : od_text(NULL),
                            od_text(run->delta_id),
                            od_text(run->store_id),
                            od_time(run->effective),
                            text_or_null(od_strings_joined(&run->schema_changes, "\n", &state->arena))};
    return add_row(state, row, OD_COUNT(row), error);
}

/* For each live version, 1 + the position of the run that inserted its row; 0 for the others. */
static od_status find_births(auditor *state, uint32_t *births, od_error *error)
{
    const od_run *runs = OD_ITEMS(&state->runs, od_run);
    for (uint32_t i = 0; i < OD_ITEM_COUNT(&state->runs, od_run); i++) {
        const od_run *run = &runs[i];
        for (uint32_t number = run->first_version;
             run->number > state->head->reset_run && number - run->first_version < run->version_count;
             number++) {
            od_version version;
            OD_TRY(od_versions_get(state->store, number, &version, error));
            if (version.kind != OGRDELTA_DELETED)
                births[number] = version.previous ? births[version.previous] : i + 1;
            births[version.previous] = 0;
        }
    }
    return OGRDELTA_OK;
}

static od_status add_hash(auditor *state, uint32_t number, int64_t first_seen, int64_t last_seen,
                          bool batches, od_error *error)
{
    od_version version;
    od_sighting sighting = {0};
    char hash[OD_DIGEST_TEXT];
    OD_TRY(od_versions_get(state->store, number, &version, error));
    if (batches)
        OD_TRY(od_sighting_get(state->store, od_key_hash_of(state->head, version.key), &sighting, error));
    const od_value row[] = {stable_id(state, &version), od_digest_value(version.digest, hash),
                            od_time(first_seen),
                            od_time(sighting.time > last_seen ? sighting.time : last_seen), seq_of(&version)};
    return add_row(state, row, OD_COUNT(row), error);
}

/* A complete scan sees every live row without writing to any, so `last_seen` is derived. */
static od_status add_hashes(auditor *state, od_error *error)
{
    od_status status;
    const od_run *runs = OD_ITEMS(&state->runs, od_run);
    int64_t last_complete = 0, last_scan = 0;
    uint32_t *births = calloc((size_t)state->head->versions + 1, sizeof *births);
    if (!births)
        return od_no_memory(error);
    OD_GOTO(od_scans_last(state->store, true, &last_complete, error));
    OD_GOTO(od_scans_last(state->store, false, &last_scan, error));
    OD_GOTO(find_births(state, births, error));
    for (const od_run *run = runs; run < runs + OD_ITEM_COUNT(&state->runs, od_run); run++)
        for (uint32_t number = run->first_version; number - run->first_version < run->version_count; number++)
            if (births[number])
                OD_GOTO(add_hash(state, number, runs[births[number] - 1].time,
                                 run->time > last_complete ? run->time : last_complete,
                                 last_scan != last_complete, error));
cleanup:
    free(births);
    return status;
}

static od_status read_runs(auditor *state, od_store *store, const od_head *head, od_error *error)
{
    state->store = store;
    state->head = head;
    state->runs.size = 0;
    od_arena_reset(&state->arena);
    return od_runs_list(store, head, 0, &state->arena, &state->runs, error);
}

static od_status visit_hashes(od_store *store, const od_head *head, void *state, od_error *error)
{
    OD_TRY(read_runs(state, store, head, error));
    return head->last_run ? add_hashes(state, error) : OGRDELTA_OK;
}

static od_status add_layer(auditor *state, int which, const od_sidecar *sidecar, od_error *error)
{
    if (which == OD_AUDIT_RUNS)
        return od_runs_list(sidecar->summary, &sidecar->head, 0, &state->arena, &state->runs, error);
    if (which == OD_AUDIT_HASHES)
        return od_sidecar_each(sidecar, visit_hashes, state, error);
    OD_TRY(read_runs(state, sidecar->summary, &sidecar->head, error));
    const od_run *runs = OD_ITEMS(&state->runs, od_run);
    size_t count = OD_ITEM_COUNT(&state->runs, od_run);
    for (size_t i = 0; i < count && which == OD_AUDIT_LINKS && !od_sidecar_is_sharded(sidecar); i++)
        OD_TRY(add_links(state, &runs[i], error));
    return which == OD_AUDIT_EVENTS && count ? add_events(state, sidecar, error) : OGRDELTA_OK;
}

static od_status add_runs(auditor *state, int64_t reset_run, od_error *error)
{
    od_runs_merge(&state->runs, &state->arena);
    OD_TRY(od_arena_check(&state->arena, error));
    const od_run *runs = OD_ITEMS(&state->runs, od_run);
    size_t count = OD_ITEM_COUNT(&state->runs, od_run);
    for (size_t i = 0; i < count; i++)
        state->dated |= runs[i].dating == OD_DATED_BY_OPTION;
    if (state->dated)
        od_schema_add(&state->table->schema, &state->table->arena, &(od_column)TIME("effective_at"));
    if (state->detailed)
        od_schema_add(&state->table->schema, &state->table->arena, &(od_column)TEXT("schema_changes"));
    OD_TRY(od_arena_check(&state->table->arena, error));
    for (size_t i = 0; i < count; i++)
        OD_TRY(add_run(state, &runs[i], reset_run, i + 1 < count && runs[i + 1].undoes == runs[i].number,
                       error));
    return OGRDELTA_OK;
}

static od_status add_rows(auditor *state, const od_audit_request *request, od_error *error)
{
    int64_t reset_run = 0;
    for (size_t i = 0; i < request->layer_count; i++) {
        od_sidecar *layer = request->layers[i];
        od_status status = od_sidecar_resume(layer, error);
        if (status == OGRDELTA_OK && layer->head.last_run)
            status = layer->summary ? add_layer(state, request->which, layer, error)
                                    : od_fail(error, "there is no store at %s any more", layer->path);
        od_sidecar_pause(layer);
        OD_TRY(status);
        reset_run = layer->head.reset_run > reset_run ? layer->head.reset_run : reset_run;
    }
    return request->which == OD_AUDIT_RUNS ? add_runs(state, reset_run, error) : OGRDELTA_OK;
}

od_status od_audit_new(const od_audit_request *request, ogrdelta_table **made, od_error *error)
{
    static const od_column *const columns[] = {EVENTS, RUNS, HASHES, LINKS};
    static const size_t counts[] = {OD_COUNT(EVENTS), OD_COUNT(RUNS), OD_COUNT(HASHES), OD_COUNT(LINKS)};
    od_status status;
    int which = request->which;
    auditor state = {.dated = request->detail,
                     .detailed = request->detail,
                     .names_layer = request->layers[0]->is_layer && which >= OD_AUDIT_HASHES};
    OD_TRY(od_table_new(&(od_table_request){.name = od_audit_names[which], .view = OD_VIEW_RECORDS},
                        &state.table, error));
    ogrdelta_table *table = state.table;
    if (state.names_layer)
        od_schema_add(&table->schema, &table->arena, &(od_column)TEXT("layer"));
    for (size_t i = 0; i < counts[which]; i++)
        od_schema_add(&table->schema, &table->arena, &columns[which][i]);
    if (request->paired && (which == OD_AUDIT_EVENTS || which == OD_AUDIT_HASHES))
        od_schema_add(&table->schema, &table->arena, &od_own_columns[OD_OWN_SEQ]);
    OD_GOTO(od_arena_check(&table->arena, error));
    OD_GOTO(add_rows(&state, request, error));
    OD_GOTO(flush(&state, error));
    *made = table;
    table = NULL;
cleanup:
    od_table_free(table);
    od_arena_free(&state.arena);
    od_buffer_free(&state.runs);
    od_buffer_free(&state.batch);
    od_buffer_free(&state.key);
    return status;
}
