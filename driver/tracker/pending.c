/* The pending delta, stage by stage: intake, source, definition, comparing, guards. All that a commit will
 * write is made ready here. */
#include "tracker/pending.h"

#include "base/progress.h"
#include "diff/guards.h"
#include "tracker/schema_changes.h"

static void start_state(od_pending *run)
{
    const od_policy *policy = run->tracker->policy;
    const od_state *stored = run->tracker->state;
    od_arena *arena = &run->changeset->arena;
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
    run->state.conventions = stored->conventions;
    if (run->audits_layers)
        run->state.all_layers = stored->all_layers;
    for (size_t i = 0; i < stored->undeclared.count; i++)
        od_strings_add(&run->state.undeclared, arena, stored->undeclared.items[i]);
    for (size_t i = 0; i < stored->other_layers.count; i++)
        od_strings_add(&run->state.other_layers, arena, stored->other_layers.items[i]);
}

/* Leaves no source for a delivery with neither rows nor fields, such as an empty GeoJSON file: it lacks no
 * column, it is just empty. */
static od_status open_source(od_pending *run, od_error *error)
{
    od_changeset *made = run->changeset;
    od_source_request request = {.policy = run->tracker->policy,
                                 .parts = run->intake.parts.items,
                                 .part_count = run->intake.parts.count,
                                 .layer = run->options->source_layer,
                                 .open_options = run->options->source_options,
                                 .drivers = run->options->source_drivers,
                                 .operations = &run->state.operations,
                                 .warnings = &made->warnings,
                                 .arena = &made->arena,
                                 .threads = run->options->threads,
                                 .cache = run->options->cache,
                                 .conventions = run->state.conventions,
                                 .as_gdal = run->as_gdal};
    if (run->audits_layers)
        OD_TRY(od_layers_audit(run, &request, error));
    OD_TRY(od_source_open(&request, &run->source, error));
    const od_schema *schema = od_source_schema(run->source);
    bool any = true;
    if (schema->count == od_schema_geometry_count(schema))
        OD_TRY(od_source_has_rows(run->source, &any, error));
    if (!any) {
        od_source_close(run->source);
        run->source = NULL;
    }
    return any ? od_columns_complete(run, error) : OGRDELTA_OK;
}

static od_status check_policy_change(od_pending *run, od_error *error)
{
    const od_policy *policy = run->tracker->policy;
    const od_state *stored = run->tracker->state;
    const char *key = od_definition_key_change(&stored->definition, &run->state.definition);
    if (key)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: %s has changed since the last run, so the stored keys no longer apply. Change it back, "
            "or start afresh with `ogrdelta reset %s`",
            od_policy_location(policy, key).text, key, policy->path);
    key = od_definition_digest_change(&stored->definition, &run->state.definition, &run->changeset->arena);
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
    od_changeset *made = run->changeset;
    const od_state *stored = run->tracker->state;
    od_state *state = &run->state;
    const od_schema *schema = run->source ? od_source_schema(run->source)
                              : stored    ? &stored->schema
                                          : &(od_schema){0};
    state->schema = od_schema_copy(schema, &made->arena);
    state->format = run->source ? od_arena_text(&made->arena, od_source_format(run->source))
                    : stored    ? stored->format
                                : NULL;
    od_schema_changes_find(run->tracker, state, made);
    state->schema_changes = made->schema_changes;
    state->base_run = made->base_run;
    if (run->source)
        OD_TRY(od_columns_audit(run, error));
    OD_TRY(od_definition_make(run->tracker->policy, &state->schema, stored ? &stored->definition : NULL,
                              &made->arena, &state->definition, error));
    if (stored)
        OD_TRY(check_policy_change(run, error));
    return od_changeset_use_state(run->tracker, made, state, error);
}

/* A mark only holds for the column, and for the rows, that it was taken on. */
static bool mark_holds(const od_pending *run)
{
    const od_state *stored = run->tracker->state, *state = &run->state;
    bool same_column = run->tracker->policy->incremental.mode == OD_ROLLING_WINDOW ||
                       (stored && stored->mark_column && state->mark_column &&
                        od_name_equal(stored->mark_column, state->mark_column));
    return stored && same_column && od_same_text(stored->where, state->where) &&
           od_same_text(stored->sql, state->sql);
}

static od_status compare(od_pending *run, od_error *error)
{
    od_changeset *made = run->changeset;
    const od_state *marked = mark_holds(run) ? run->tracker->state : NULL;
    bool everything = run->options->force || run->options->unchanged || run->rehash || run->new_rules ||
                      (run->tracker->state && run->tracker->state->holds_rows);
    run->window =
        od_window_make(run->tracker->policy, &run->state.schema, marked, run->state.started, everything);
    od_scan_request request = {.policy = run->tracker->policy,
                               .source = run->source,
                               .parts = run->source ? od_source_parts(run->source) : NULL,
                               .remote = !run->intake.provenance.files,
                               .store = run->tracker->store.summary,
                               .head = made->head,
                               .layouts = &made->layouts,
                               .spool = run->tracker->spool,
                               .window = run->window,
                               .emit_unchanged = run->options->unchanged,
                               .holds_bad_rows =
                                   run->tracker->policy->bad_rows.hold || run->options->shows_bad_rows,
                               .threads = run->options->threads,
                               .progress = run->progress,
                               .progress_data = run->progress_data};
    OD_TRY((run->skipped ? od_scan_skip : od_scan)(&request, &made->findings, error));
    OD_TRY(od_hold_selected(run->tracker->policy, made, &run->options->holds, error));
    if (run->tracker->policy->incremental.mode == OD_STATEFUL) {
        run->state.mark = marked ? marked->mark : od_text(NULL);
        od_window_raise(&run->window, &run->state.mark, &made->findings.mark);
    }
    return run->delivery ? OGRDELTA_OK : od_intake_confirm(&run->intake, &made->arena, error);
}

static od_status warn_of_hidden(const od_pending *run, od_error *error)
{
    enum { MOST_NAMED = 1000 };
    od_changeset *made = run->changeset;
    const od_changes *changes = &made->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    uint64_t hidden = 0;
    for (size_t i = 0; i < changes->count; i++) {
        od_kind kind = od_ref_kind(changes->refs[i]);
        bool missed =
            kind == OGRDELTA_UPDATED || (kind == OGRDELTA_INSERTED && !run->tracker->policy->source.complete);
        od_change change;
        if (!(changes->refs[i] & OD_REF_HIDDEN) || !missed || ++hidden > MOST_NAMED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        od_strings_add(&made->warnings, &made->arena,
                       od_arena_printf(&made->arena,
                                       "key %s was %s, but its %s is before %s, so only FORCE finds that",
                                       od_key_show(change.now.version.key).text, ogrdelta_kind_name(kind),
                                       run->window.name, od_value_show(&run->window.start).text));
    }
    if (hidden > MOST_NAMED)
        od_strings_add(&made->warnings, &made->arena,
                       od_arena_printf(&made->arena, "%s would have hidden %s more changes", run->window.name,
                                       od_grouped(hidden - MOST_NAMED).text));
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

/* Release 1.0 took values as GDAL rounds and cuts them. Those come out as changes once, in any number. So
 * that the guards judge only what the supplier changed, they get the delta that 1.0 would have found. If that
 * cannot be had, or is refused too, the objections stand. */
static void excuse_corrections(const od_pending *run, od_case facts, od_objections *objections)
{
    od_changeset *made = run->changeset;
    od_pending again = {.tracker = run->tracker,
                        .options = run->options,
                        .progress = run->progress,
                        .progress_data = run->progress_data,
                        .as_gdal = true,
                        .delivery = run->delivery};
    od_objections left = {0};
    od_error ignored;
    if (!od_pending_begin(&again, &ignored) && !compare(&again, &ignored)) {
        facts.findings = &again.changeset->findings;
        if (!od_guards_check(&facts, &made->arena, &left, &ignored) && !left.about_rows) {
            *objections = left;
            od_strings_add(
                &made->warnings, &made->arena,
                "some changes correct values that an earlier version of ogrdelta rounded or cut. They "
                "come out once, and the guards do not count them");
        }
    }
    od_source_close(again.source);
    od_changeset_free(again.changeset);
}

static od_status guard(const od_pending *run, od_commit *commit, od_error *error)
{
    od_changeset *made = run->changeset;
    od_case facts = {run->tracker->policy, made->head,      run->tracker->state,
                     &run->state,          &made->findings, run->intake.absent};
    od_objections objections = {0};
    od_strings overrides = {0};
    od_buffer refusal = {0};
    OD_TRY(od_guards_check(&facts, &made->arena, &objections, error));
    if (objections.about_rows && run->source && run->tracker->state && run->tracker->state->read_as_gdal &&
        !run->options->accept && !od_sidecar_is_sharded(&run->tracker->store))
        excuse_corrections(run, facts, &objections);
    OD_TRY(od_pending_date(run, &commit->run, &objections, error));
    if (run->options->force)
        od_strings_add(&overrides, &made->arena, "FORCE");
    if (run->options->accept)
        od_strings_add(&overrides, &made->arena, "ACCEPT");
    for (size_t i = 0; i < objections.guards.count; i++) {
        const char *key = objections.guards.items[i];
        od_strings_add(&overrides, &made->arena, key);
        od_strings_add(&made->tripped, &made->arena,
                       od_arena_printf(&made->arena, "%s: %s", key, objections.reasons.items[i]));
    }
    commit->run.overrides = od_strings_joined(&overrides, ",", &made->arena);
    if (!objections.guards.count || run->options->accept)
        return OGRDELTA_OK;
    OD_TRY(od_changeset_causes(made, &made->arena, &made->causes, error));
    od_status status = od_guards_explain(&facts, &objections, &made->causes, &refusal, error);
    made->refusal = (const char *)od_arena_take(&made->arena, &refusal).data;
    return status;
}

/* Whether the policy now judges the stored columns by other rules, so that what was read before must be read
 * again. */
static bool has_new_rules(const od_pending *run)
{
    const od_state *stored = run->tracker->state;
    od_arena arena = {0};
    od_schema schema = od_schema_copy(&stored->schema, &arena);
    od_definition definition;
    od_buffer before = {0}, now = {0};
    od_error reported_later;
    bool differs = od_definition_make(run->tracker->policy, &schema, &stored->definition, &arena, &definition,
                                      &reported_later) != OGRDELTA_OK;
    if (!differs) {
        od_definition_put(&before, &stored->definition);
        od_definition_put(&now, &definition);
        differs = !od_span_equal(od_arena_take(&arena, &before), od_arena_take(&arena, &now)) || arena.failed;
    }
    od_arena_free(&arena);
    return differs;
}

static od_status take_in(od_pending *run, od_error *error)
{
    od_changeset *made = run->changeset;
    const od_state *stored = run->tracker->state;
    bool everything = run->options->force || run->options->unchanged;
    run->new_rules = stored && has_new_rules(run);
    bool redefined =
        stored &&
        (run->new_rules || strcmp(stored->policy_version, run->tracker->policy->version) != 0 ||
         !od_same_text(stored->where, run->state.where) || !od_same_text(stored->sql, run->state.sql));
    if (run->delivery)
        run->intake = *run->delivery;
    else
        OD_TRY(od_intake_list(run->tracker->policy, run->options->source, &made->arena, &run->intake, error));
    OD_TRY(od_intake_digest(run->tracker->policy, &made->arena, &run->intake, error));
    OD_TRY(od_intake_take(run->tracker, run->options, everything || redefined, &made->arena, &run->intake,
                          error));
    made->source_name = run->intake.name;
    made->provenance = run->intake.provenance;
    run->state.input_digest = run->intake.input_digest;
    if (run->intake.date.tag != OD_NULL)
        run->state.date = run->intake.date;
    run->skipped = !run->intake.parts.count || (!everything && stored && stored->input_digest &&
                                                od_same_text(stored->input_digest, run->state.input_digest));
    return run->skipped ? OGRDELTA_OK : open_source(run, error);
}

od_status od_pending_begin(od_pending *run, od_error *error)
{
    OD_TRY(od_changeset_new(run->tracker, &run->changeset, error));
    start_state(run);
    OD_TRY(take_in(run, error));
    return define(run, error);
}

od_status od_pending_end(od_pending *run, od_error *error)
{
    const od_policy *policy = run->tracker->policy;
    od_arena *arena = &run->changeset->arena;
    od_buffer state = {0};
    bool saw_all = policy->source.complete && !run->skipped && !run->window.skips_old;
    run->state.read_as_gdal = run->tracker->state && run->tracker->state->read_as_gdal && !saw_all;
    if (run->source) {
        od_source_put_conventions(run->source, &state);
        run->state.conventions = od_arena_take(arena, &state);
    }
    od_state_put(&state, &run->state);
    od_commit commit = {
        .run = {.source_size = run->intake.size,
                .undeclared = run->undeclared,
                .lineage = od_lineage_of(policy, &run->intake, &run->state.operations, arena)},
        .state = od_arena_take(arena, &state),
        .complete = policy->source.complete,
        .taken_names = run->intake.taken_names,
        .taken_notes = run->intake.taken_notes};
    OD_TRY(guard(run, &commit, error));
    OD_TRY(od_hold_conclude(run->tracker, run->changeset, &commit, error));
    return od_changeset_prepare(run->tracker, run->changeset, commit, error);
}

od_status od_pending_compare(od_pending *run, od_error *error)
{
    OD_TRY(compare(run, error));
    if (run->options->force)
        OD_TRY(warn_of_hidden(run, error));
    return od_pending_end(run, error);
}

/* Only a cluster finds what is pending on a sharded store. */
static od_status skip_sharded(od_tracker *tracker, const od_scan_options *options, od_changeset **changeset,
                              od_error *error)
{
    if (!options->catch_up)
        OD_TRY(od_sidecar_need_one_file(
            &tracker->store,
            "so only `ogrdelta cluster` finds and commits its pending delta. Read the "
            "committed runs with RUN or SINCE",
            error));
    OD_TRY(od_tracker_replay(tracker, (od_replay){.kind = OD_REPLAY_NOTHING}, changeset, error));
    od_arena *arena = &(*changeset)->arena;
    od_strings_add(&(*changeset)->warnings, arena,
                   od_arena_printf(arena,
                                   "%s is a sharded store, so the delivery was not read; only the runs that "
                                   "`ogrdelta cluster` has committed count",
                                   tracker->store_path));
    return OGRDELTA_OK;
}

od_scan_options od_scan_options_for(const od_policy *policy, const od_scan_options *options)
{
    od_scan_options own = *options;
    if (policy->source.is_own) {
        own.source = NULL;
        own.source_options = own.source_drivers = (od_strings){0};
    }
    return own;
}

od_status od_tracker_scan(od_tracker *tracker, const od_scan_options *options, od_changeset **changeset,
                          od_error *error)
{
    od_status status;
    od_scan_options own = od_scan_options_for(tracker->policy, options);
    od_pending run = {.tracker = tracker,
                      .options = &own,
                      .progress = tracker->progress,
                      .progress_data = tracker->progress_data};
    *changeset = NULL;
    if (od_sidecar_is_sharded(&tracker->store))
        return skip_sharded(tracker, options, changeset, error);
    OD_GOTO(od_sidecar_enter(&tracker->store, error));
    OD_GOTO(od_pending_begin(&run, error));
    OD_GOTO(od_pending_compare(&run, error));
    status = od_progress(tracker->progress, tracker->progress_data, 1, error);
cleanup:
    od_source_close(run.source);
    *changeset = run.changeset;
    return od_changeset_finish(tracker, changeset, status);
}
