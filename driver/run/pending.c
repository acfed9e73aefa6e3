/* The pending delta, stage by stage: intake, source, definition, scan, guards. All that a commit will write
 * is made ready here. */
#include "run/pending.h"

#include "base/progress.h"
#include "diff/key_faults.h"

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void start_state(od_pending *run)
{
    const od_policy *policy = run->delta->policy;
    const od_state *stored = run->delta->stored;
    od_arena *arena = &run->delta->arena;
    char *where = (char *)od_arena_text(arena, policy->source.where),
         *sql = (char *)od_arena_text(arena, policy->source.sql);
    if (where && *where)
        od_redact(where);
    if (sql && *sql)
        od_redact(sql);
    run->state = (od_state){.policy_version = policy->version,
                            .where = where,
                            .sql = sql,
                            .complete = policy->source.complete,
                            .mark_column = policy->incremental.column,
                            .started = od_now()};
    if (!stored)
        return;
    run->state.operations = stored->operations;
    run->state.date = stored->date;
    for (size_t i = 0; i < stored->undeclared.count; i++)
        od_strings_add(&run->state.undeclared, arena, stored->undeclared.items[i]);
}

/* Leaves no source for a delivery with neither rows nor fields, such as an empty GeoJSON file: it lacks no
 * column, it is just empty. */
static od_status open_source(od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    od_source_request request = {.policy = delta->policy,
                                 .parts = run->intake.parts.items,
                                 .part_count = run->intake.parts.count,
                                 .layer = delta->options.source_layer,
                                 .open_options = delta->options.source_options,
                                 .drivers = delta->options.source_drivers,
                                 .operations = &run->state.operations,
                                 .warnings = &delta->warnings,
                                 .arena = &delta->arena};
    OD_TRY(od_source_open(&request, &run->source, error));
    const od_schema *schema = od_source_schema(run->source);
    bool any = true;
    if (schema->count == od_schema_geometry_count(schema))
        OD_TRY(od_source_has_rows(run->source, &any, error));
    if (!any) {
        od_source_close(run->source);
        run->source = NULL;
    }
    return OGRDELTA_OK;
}

static od_status check_policy_change(od_pending *run, od_error *error)
{
    const od_policy *policy = run->delta->policy;
    const od_state *stored = run->delta->stored;
    const char *key = od_definition_key_change(&stored->definition, &run->state.definition);
    if (key)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: %s has changed since the last run, so the stored keys no longer apply. Change it back, "
            "or start afresh with `ogrdelta reset %s`",
            od_policy_location(policy, key).text, key, policy->path);
    key = od_definition_digest_change(&stored->definition, &run->state.definition, &run->delta->arena);
    run->rehash = key != NULL;
    if (key && strcmp(stored->policy_version, policy->version) == 0)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: %s has changed since the last run, but policy_version is still \"%s\". Change it back, "
            "or set a new policy_version; the next run is then a rehash",
            od_policy_location(policy, key).text, key, policy->version);
    return OGRDELTA_OK;
}

static od_status define(od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    const od_state *stored = delta->stored;
    od_state *state = &run->state;
    const od_schema *schema = run->source ? od_source_schema(run->source)
                              : stored    ? &stored->schema
                                          : &(od_schema){0};
    for (size_t i = 0; i < schema->count; i++)
        od_schema_add(&state->schema, &delta->arena, &schema->columns[i]);
    if (run->source)
        OD_TRY(od_columns_audit(delta, run->source, &state->schema, &state->undeclared, error));
    OD_TRY(od_definition_make(delta->policy, &state->schema, stored ? &stored->definition : NULL,
                              &delta->arena, &state->definition, error));
    if (stored)
        OD_TRY(check_policy_change(run, error));
    OD_TRY(od_layouts_load(delta->store, &delta->arena, &delta->layouts, error));
    od_store_release(delta->store);
    OD_TRY(od_layouts_adopt(&delta->layouts, &state->definition, &state->schema, &delta->arena, error));
    return od_layouts_relate(&delta->layouts, &state->operations, &delta->arena, error);
}

/* A mark only holds for the column, and for the rows, that it was taken on. */
static bool mark_holds(const od_pending *run)
{
    const od_state *stored = run->delta->stored, *state = &run->state;
    bool same_column = run->delta->policy->incremental.mode == OD_ROLLING_WINDOW ||
                       (stored && stored->mark_column && state->mark_column &&
                        od_name_equal(stored->mark_column, state->mark_column));
    return stored && same_column && same_text(stored->where, state->where) &&
           same_text(stored->sql, state->sql);
}

static bool shows_unchanged(const ogrdelta_delta *delta)
{
    return delta->options.kinds >> OGRDELTA_UNCHANGED & 1;
}

static od_status scan(od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    const od_state *marked = mark_holds(run) ? delta->stored : NULL;
    bool everything = delta->options.force || shows_unchanged(delta) || run->rehash;
    run->window = od_window_make(delta->policy, &run->state.schema, marked, run->state.started, everything);
    od_scan_request request = {.policy = delta->policy,
                               .source = run->source,
                               .parts = run->intake.parts.items,
                               .remote = !run->intake.provenance.files,
                               .store = delta->store,
                               .head = &delta->head,
                               .layouts = &delta->layouts,
                               .window = run->window,
                               .emit_unchanged = shows_unchanged(delta),
                               .threads = delta->options.threads,
                               .progress = delta->progress,
                               .progress_data = delta->progress_data};
    OD_TRY((run->skipped ? od_scan_skip : od_scan)(&request, &delta->findings, error));
    if (delta->policy->incremental.mode == OD_STATEFUL) {
        run->state.mark = marked ? marked->mark : od_text(NULL);
        od_window_raise(&run->window, &run->state.mark, &delta->findings.mark);
    }
    return od_intake_confirm(delta, &run->intake, error);
}

static od_status warn_of_hidden(const od_pending *run, od_error *error)
{
    enum { MOST_NAMED = 1000 };
    ogrdelta_delta *delta = run->delta;
    const od_changes *changes = &delta->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    uint64_t hidden = 0;
    for (size_t i = 0; i < changes->count; i++) {
        od_kind kind = od_ref_kind(changes->refs[i]);
        bool missed =
            kind == OGRDELTA_UPDATED || (kind == OGRDELTA_INSERTED && !delta->policy->source.complete);
        od_change change;
        if (!(changes->refs[i] & OD_REF_HIDDEN) || !missed || ++hidden > MOST_NAMED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        od_strings_add(&delta->warnings, &delta->arena,
                       od_arena_printf(&delta->arena,
                                       "key %s was %s, but its %s is before %s, so only FORCE finds that",
                                       od_key_show(change.now.version.key).text, ogrdelta_kind_name(kind),
                                       run->window.name, od_value_show(&run->window.bound).text));
    }
    if (hidden > MOST_NAMED)
        od_strings_add(&delta->warnings, &delta->arena,
                       od_arena_printf(&delta->arena, "%s would have hidden %s more changes",
                                       run->window.name, od_grouped(hidden - MOST_NAMED).text));
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

static od_status guard(const od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    od_case facts = {delta->policy, &delta->head, delta->stored, &run->state, &delta->findings};
    od_objections objections = {0};
    od_strings overrides = {0};
    od_buffer refusal = {0};
    OD_TRY(od_guards_check(&facts, &delta->arena, &objections, error));
    if (delta->options.force)
        od_strings_add(&overrides, &delta->arena, "FORCE");
    if (delta->options.accept)
        od_strings_add(&overrides, &delta->arena, "ACCEPT");
    for (size_t i = 0; i < objections.guards.count; i++)
        od_strings_add(&overrides, &delta->arena, objections.guards.items[i]);
    delta->commit.run.overrides = od_strings_joined(&overrides, ",", &delta->arena);
    if (!objections.guards.count || delta->options.accept)
        return OGRDELTA_OK;
    OD_TRY(od_delta_find_causes(delta, error));
    od_status status = od_guards_explain(&facts, &objections, &delta->causes, &refusal, error);
    delta->refusal = (const char *)od_arena_take(&delta->arena, &refusal).data;
    if (status != OGRDELTA_OK || delta->options.inspect)
        return status;
    return od_fail_as(error, OGRDELTA_REFUSED, "%s", delta->refusal);
}

od_status od_delta_prepare(ogrdelta_delta *delta, od_error *error)
{
    od_commit *commit = &delta->commit;
    char policy_digest[OD_DIGEST_TEXT];
    OD_TRY(od_changes_id(&delta->findings.changes, delta->head.id, delta->base_run, delta->id, error));
    OD_TRY(od_sha_text(od_span_of(delta->policy->text), policy_digest, error));
    memcpy(commit->run.counts, delta->findings.changes.tally.counts, sizeof commit->run.counts);
    commit->run.layout = delta->layouts.current;
    commit->run.delta_id = delta->id;
    commit->run.policy_version = delta->policy_version;
    commit->run.policy_digest = od_arena_text(&delta->arena, policy_digest);
    if (delta->layouts.current > delta->layouts.stored)
        commit->new_layout = od_current_layout(&delta->layouts)->bytes;
    commit->refreshed = &delta->findings.refreshed;
    commit->sightings = od_buffer_span(&delta->findings.sightings);
    commit->history = delta->policy->store.history;
    return od_arena_check(&delta->arena, error);
}

static od_status take_in(od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    const od_state *stored = delta->stored;
    bool everything = delta->options.force || shows_unchanged(delta);
    bool unsettled =
        stored && (strcmp(stored->policy_version, delta->policy->version) != 0 ||
                   !same_text(stored->where, run->state.where) || !same_text(stored->sql, run->state.sql));
    OD_TRY(od_intake_find(delta, everything || unsettled, &run->intake, error));
    run->state.input_digest = run->intake.input_digest;
    if (run->intake.date.tag != OD_NULL)
        run->state.date = run->intake.date;
    run->skipped = !run->intake.parts.count || (!everything && stored && stored->input_digest &&
                                                same_text(stored->input_digest, run->state.input_digest));
    return run->skipped ? OGRDELTA_OK : open_source(run, error);
}

od_status od_pending_begin(od_pending *run, od_error *error)
{
    start_state(run);
    OD_TRY(take_in(run, error));
    return define(run, error);
}

od_status od_pending_end(od_pending *run, od_error *error)
{
    ogrdelta_delta *delta = run->delta;
    od_buffer state = {0};
    OD_TRY(guard(run, error));
    od_state_put(&state, &run->state);
    delta->commit.state = od_arena_take(&delta->arena, &state);
    delta->commit.complete = delta->policy->source.complete;
    delta->commit.run.lineage = od_lineage_of(delta, &run->intake, &run->state.operations);
    delta->provenance = run->intake.provenance;
    return od_delta_prepare(delta, error);
}

od_status od_delta_scan(ogrdelta_delta *delta, od_error *error)
{
    od_status status;
    od_pending run = {.delta = delta};
    OD_GOTO(od_pending_begin(&run, error));
    OD_GOTO(scan(&run, error));
    if (delta->options.force)
        OD_GOTO(warn_of_hidden(&run, error));
    OD_GOTO(od_pending_end(&run, error));
    status = od_progress(delta->progress, delta->progress_data, 1, error);
cleanup:
    od_source_close(run.source);
    return status;
}
