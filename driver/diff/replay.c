#include "diff/replay.h"

#include <stdlib.h>

#include "diff/judge.h"
#include "store/links.h"

/* A judge by the definition of a stale layout. */
typedef struct former_judge {
    od_layouts layouts;
    od_judge judge;
} former_judge;

typedef struct replayer {
    int64_t run;
    const char *stable_id;
    bool with_features;
    od_stretch stretch;
    const od_layouts *layouts;
    const od_timeline *timeline;
    uint64_t pruned;

    od_store *store; /* the file that is being read */
    od_arena arena;
    od_buffer scratch, links;
    od_judge judge;
    former_judge *former; /* for each layout; made when it is first needed */
    od_operations pinned;
    od_sink sink;
    uint64_t rows;
} replayer;

static od_status replay(const od_sidecar *sidecar, replayer *state, od_store_visitor *visit,
                        od_changes *changes, od_error *error)
{
    od_status status;
    state->sink.changes = changes;
    if (!changes->spool)
        OD_GOTO(od_changes_init(changes, error));
    OD_GOTO(od_sidecar_each(sidecar, visit, state, error));
    OD_GOTO(od_sink_flush(&state->sink, error));
    od_changes_finish(changes);
cleanup:
    od_sink_free(&state->sink);
    for (uint32_t i = 0; state->former && i < state->judge.layouts->count; i++)
        od_judge_free(&state->former[i].judge);
    od_judge_free(&state->judge);
    od_buffer_free(&state->scratch);
    od_buffer_free(&state->links);
    od_arena_free(&state->arena);
    return status;
}

/* The changes come out by run, if they name one, and then in the order in which they were added. */
static od_status add(replayer *state, const od_change *change, od_error *error)
{
    enum { ROW_BITS = 40 };
    return od_sink_add(&state->sink, change,
                       (od_locator){.order = (uint64_t)change->run << ROW_BITS | state->rows++}, error);
}

static od_status read_change(replayer *state, uint32_t number, od_change *change, od_error *error)
{
    *change = (od_change){0};
    OD_TRY(od_versions_get(state->store, number, &change->now.version, error));
    if (change->now.version.kind == OGRDELTA_INSERTED)
        return OGRDELTA_OK;
    return od_versions_get_previous(state->store, change->now.version.previous, &change->before.version,
                                    error);
}

static od_status hand_on(replayer *state, const od_change *change, od_error *error)
{
    const od_version *now = &change->now.version;
    if (now->kind != OGRDELTA_DELETED && !now->record.size && !state->stretch.digests_suffice)
        return od_fail(
            error,
            "the store %s holds only hashes of those rows (store.keep: hashes), so it cannot replay "
            "them. Use `ogrdelta rollback` and run again",
            state->store->path);
    return add(state, change, error);
}

/* How many versions the file has after a run, which may be 0. */
static od_status count_versions(replayer *state, int64_t number, uint32_t *count, od_error *error)
{
    od_run run = {.first_version = 1};
    if (number)
        OD_TRY(od_runs_get(state->store, number, &state->arena, &run, error));
    *count = run.first_version + run.version_count - 1;
    return OGRDELTA_OK;
}

/* Adds the rows that have one of the first `before` versions, and still have it after the first `after`. */
static od_status add_untouched(replayer *state, uint32_t before, uint32_t after, od_error *error)
{
    od_status status;
    od_change change = {0};
    od_version *version = &change.now.version;
    uint32_t forgotten = 0;
    bool *replaced = calloc((size_t)after + 1, sizeof *replaced);
    if (!replaced)
        return od_no_memory(error);
    OD_GOTO(count_versions(state, state->stretch.until.reset_run, &forgotten, error));
    for (uint32_t number = after; number > forgotten; number--) {
        OD_GOTO(od_versions_get(state->store, number, version, error));
        replaced[version->previous] = true;
        replaced[number] |= version->kind == OGRDELTA_DELETED;
    }
    for (uint32_t number = forgotten + 1; number <= before; number++) {
        if (replaced[number])
            continue;
        OD_GOTO(od_versions_get(state->store, number, version, error));
        change.before.version = *version;
        change.before.version.record = version->links = (od_span){0};
        version->kind = OGRDELTA_UNCHANGED;
        version->previous = number;
        OD_GOTO(hand_on(state, &change, error));
    }
cleanup:
    free(replaced);
    return status;
}

static od_status add_run(od_store *store, const od_head *head, void *context, od_error *error)
{
    (void)head;
    replayer *state = context;
    od_run run;
    od_change change;
    state->store = store;
    OD_TRY(od_runs_get(store, state->stretch.until.number, &state->arena, &run, error));
    for (uint32_t number = run.first_version; number - run.first_version < run.version_count; number++) {
        OD_TRY(read_change(state, number, &change, error));
        OD_TRY(hand_on(state, &change, error));
    }
    if (state->stretch.unchanged)
        return add_untouched(state, run.first_version - 1, run.first_version + run.version_count - 1, error);
    state->sink.tally.counts[OGRDELTA_UNCHANGED] += run.counts[OGRDELTA_UNCHANGED];
    return OGRDELTA_OK;
}

od_status od_replay_run(const od_sidecar *sidecar, od_stretch stretch, od_changes *changes, od_error *error)
{
    return replay(sidecar, &(replayer){.stretch = stretch}, add_run, changes, error);
}

static od_status add_undoing(od_store *store, const od_head *head, void *context, od_error *error)
{
    replayer *state = context;
    od_run run;
    od_change done;
    state->store = store;
    OD_TRY(od_runs_get(store, head->last_run, &state->arena, &run, error));
    for (uint32_t number = run.first_version; number - run.first_version < run.version_count; number++) {
        OD_TRY(read_change(state, number, &done, error));
        od_kind kind = done.now.version.kind;
        od_change undo = {.now = done.before, .before = done.now, .fingerprint = OD_NO_FINGERPRINT};
        undo.now.version.kind = kind == OGRDELTA_DELETED ? OGRDELTA_INSERTED : kind;
        undo.now.version.previous = kind == OGRDELTA_DELETED ? 0 : number;
        undo.now.version.changed = done.now.version.changed;
        undo.now.version.links = (od_span){0};
        if (kind == OGRDELTA_INSERTED)
            undo.now.version = od_version_ending(&done.now.version, number);
        OD_TRY(add(state, &undo, error));
    }
    state->sink.tally.counts[OGRDELTA_UNCHANGED] +=
        head->live + run.counts[OGRDELTA_DELETED] - run.version_count;
    return OGRDELTA_OK;
}

od_status od_replay_undo(const od_sidecar *sidecar, od_changes *changes, od_error *error)
{
    return replay(sidecar, &(replayer){0}, add_undoing, changes, error);
}

static od_status add_event(replayer *state, const od_run *run, uint32_t number, od_error *error)
{
    od_change change;
    if (state->stable_id) {
        OD_TRY(od_versions_get(state->store, number, &change.now.version, error));
        state->scratch.size = 0;
        od_key_print(change.now.version.key, &state->scratch);
        if (!od_span_equal(od_buffer_span(&state->scratch), od_span_of(state->stable_id)))
            return od_buffer_check(&state->scratch, error);
    }
    OD_TRY(read_change(state, number, &change, error));
    if (!state->with_features)
        change.now.version.record = change.before.version.record = (od_span){0};
    change.run = run->number;
    change.time = run->time;
    return add(state, &change, error);
}

static od_status add_events(od_store *store, const od_head *head, void *context, od_error *error)
{
    replayer *state = context;
    state->store = store;
    for (od_run run = {.number = state->run}; run.number < head->last_run;) {
        od_arena_reset(&state->arena);
        OD_TRY(od_runs_next(store, run.number, &state->arena, &run, error));
        for (uint32_t number = run.first_version; number - run.first_version < run.version_count; number++)
            OD_TRY(add_event(state, &run, number, error));
    }
    return OGRDELTA_OK;
}

od_status od_replay_events(const od_sidecar *sidecar, int64_t after, const char *stable_id,
                           bool with_features, od_changes *changes, od_error *error)
{
    return replay(sidecar, &(replayer){.run = after, .stable_id = stable_id, .with_features = with_features},
                  add_events, changes, error);
}

/* All that happened to one row. */
typedef struct life {
    od_key_hash key;
    uint32_t seq;
    uint64_t last;     /* its newest version */
    uint32_t original; /* the version that it had before, or 0 */
    uint32_t events;
} life;

static int life_tie(const void *a, const void *b)
{
    const life *left = a, *right = b;
    if (left->key.low != right->key.low)
        return OD_ORDER(left->key.low, right->key.low);
    return left->seq != right->seq ? OD_ORDER(left->seq, right->seq) : OD_ORDER(left->last, right->last);
}

static od_status gather_lives(od_store *store, uint32_t first, uint32_t last, od_buffer *found,
                              od_error *error)
{
    od_version version;
    for (uint64_t number = first; number <= last; number++) {
        OD_TRY(od_versions_get(store, (uint32_t)number, &version, error));
        life one = {od_key_hash_of(&store->head, version.key), version.seq, number, version.previous, 1};
        od_put(found, &one, sizeof one);
    }
    OD_TRY(od_buffer_check(found, error));
    life *lives = OD_ITEMS(found, life);
    size_t count = OD_ITEM_COUNT(found, life), kept = 0;
    od_sort(lives, count, sizeof *lives, 0, life_tie);
    for (size_t i = 0; i < count; i++) {
        if (kept && od_key_hash_equal(lives[kept - 1].key, lives[i].key) &&
            lives[kept - 1].seq == lives[i].seq) {
            lives[kept - 1].last = lives[i].last;
            lives[kept - 1].events++;
        } else {
            lives[kept++] = lives[i];
        }
    }
    od_sort(lives, kept, sizeof *lives, offsetof(life, last), NULL);
    found->size = kept * sizeof *lives;
    return OGRDELTA_OK;
}

/* A row that no batch has rehashed yet is judged by the definition that it was hashed under. The current one
 * may lack the very column that changed. */
static od_status judge_for(replayer *state, uint32_t layout, od_judge **judge, od_error *error)
{
    const od_layouts *all = state->judge.layouts;
    *judge = &state->judge;
    if (layout < 1 || layout > all->count || !od_layout_of(all, layout)->stale)
        return OGRDELTA_OK;
    if (!state->former && !(state->former = od_arena_alloc(&state->arena, all->count, sizeof *state->former)))
        return od_no_memory(error);
    former_judge *former = &state->former[layout - 1];
    *judge = &former->judge;
    if (former->layouts.items)
        return OGRDELTA_OK;
    former->layouts = *all;
    former->layouts.current = layout;
    former->layouts.items = od_arena_alloc(&state->arena, all->count, sizeof(od_layout));
    if (!former->layouts.items)
        return od_no_memory(error);
    memcpy(former->layouts.items, all->items, all->count * sizeof(od_layout));
    OD_TRY(od_layouts_relate(&former->layouts, &state->pinned, &state->arena, error));
    return od_judge_init(*judge, &former->layouts, state->store->head.secret, error);
}

/* Gives a row that several runs touched, and that was there before and after, its net kind. */
static od_status net_update(replayer *state, od_change *change, od_error *error)
{
    od_version *now = &change->now.version;
    od_judge *judge = NULL;
    OD_TRY(judge_for(state, now->layout, &judge, error));
    OD_TRY(od_judge_decode(judge, change, error));
    bool stale = od_layout_of(judge->layouts, change->before.version.layout)->stale;
    if (!stale && memcmp(now->digest, change->before.version.digest, OD_DIGEST_SIZE) == 0) {
        now->kind = OGRDELTA_UNCHANGED;
        return OGRDELTA_OK;
    }
    OD_TRY(od_judge_compare(judge, &change->now, &change->before, error));
    /* Within tolerance, it is still handed on: later runs measure from the new version, and so must the
     * consumer, or it could drift twice as far. */
    if (!judge->differences && !stale && change->now.values && change->before.values)
        OD_TRY(od_judge_compare_exactly(judge, &change->now, &change->before, error));
    now->kind = stale && !judge->differences ? OGRDELTA_REHASHED : OGRDELTA_UPDATED;
    return od_judge_names(judge, &now->changed, error);
}

static od_status replay_life(replayer *state, const life *one, od_error *error)
{
    od_change change = {0};
    od_version *now = &change.now.version;
    OD_TRY(od_versions_get(state->store, (uint32_t)one->last, now, error));
    now->previous = one->original;
    if (one->events > 1 && now->kind != OGRDELTA_DELETED && state->judge.definition->match) {
        OD_TRY(od_links_net(state->store, one->original, (uint32_t)one->last, &state->links, error));
        now->links = od_buffer_span(&state->links);
    }
    if (!one->original && now->kind == OGRDELTA_DELETED)
        return OGRDELTA_OK;
    if (!one->original)
        now->kind = OGRDELTA_INSERTED;
    else
        OD_TRY(od_versions_get_previous(state->store, one->original, &change.before.version, error));
    if (one->original && one->events > 1 && now->kind != OGRDELTA_DELETED)
        OD_TRY(net_update(state, &change, error));
    if (now->kind > OGRDELTA_DELETED)
        now->links = (od_span){0};
    return now->kind == OGRDELTA_UNCHANGED && !state->stretch.unchanged ? OGRDELTA_OK
                                                                        : hand_on(state, &change, error);
}

static od_status add_net(od_store *store, const od_head *head, void *context, od_error *error)
{
    (void)head;
    replayer *state = context;
    od_buffer *lives = &state->scratch;
    uint32_t before = 0, after = 0;
    state->store = store;
    lives->size = 0;
    OD_TRY(count_versions(state, state->stretch.after, &before, error));
    OD_TRY(count_versions(state, state->stretch.until.number, &after, error));
    OD_TRY(gather_lives(store, before + 1, after, lives, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(lives, life); i++)
        OD_TRY(replay_life(state, &OD_ITEMS(lives, life)[i], error));
    return state->stretch.unchanged ? add_untouched(state, before, after, error) : OGRDELTA_OK;
}

od_status od_replay_net(const od_sidecar *sidecar, const od_layouts *layouts, od_operations pinned,
                        od_stretch stretch, od_changes *changes, od_error *error)
{
    replayer state = {.stretch = stretch, .pinned = pinned};
    od_status status = od_judge_init(&state.judge, layouts, sidecar->head.secret, error);
    if (status != OGRDELTA_OK)
        od_judge_free(&state.judge);
    OD_TRY(status);
    OD_TRY(replay(sidecar, &state, add_net, changes, error));
    uint64_t *counts = changes->tally.counts;
    counts[OGRDELTA_UNCHANGED] =
        stretch.until.live + counts[OGRDELTA_DELETED] - od_tally_changes(&changes->tally);
    return OGRDELTA_OK;
}

bool od_change_only_rehashes(const od_layouts *layouts, const od_change *change)
{
    const od_version *now = &change->now.version, *before = &change->before.version;
    if (now->kind != OGRDELTA_REHASHED || !od_span_equal(now->record, before->record) ||
        now->layout - 1 >= layouts->count || before->layout - 1 >= layouts->count)
        return false;
    const od_schema *a = &od_layout_of(layouts, now->layout)->schema,
                    *b = &od_layout_of(layouts, before->layout)->schema;
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        const od_column *left = &a->columns[i], *right = &b->columns[i];
        if (od_schema_partner(b, a, left) != (int)i ||
            (left->crs && right->crs && strcmp(left->crs, right->crs) != 0))
            return false;
    }
    return a->count == b->count;
}

/* `ends` has the run that ended each later version, or 0. `reset` is the first run after the next reset. */
static od_status add_spans(replayer *state, const od_timeline_run *at, int64_t reset, uint32_t *ends,
                           od_error *error)
{
    od_run run;
    od_change change;
    od_arena_reset(&state->arena);
    OD_TRY(od_runs_get(state->store, at->number, &state->arena, &run, error));
    for (uint32_t number = run.first_version; number - run.first_version < run.version_count; number++) {
        const od_version *now = &change.now.version;
        int64_t end = ends[number] ? ends[number] : reset;
        OD_TRY(read_change(state, number, &change, error));
        bool goes_on = od_change_only_rehashes(state->layouts, &change);
        ends[now->previous] = (uint32_t)(goes_on ? end : run.number);
        if (goes_on || now->kind == OGRDELTA_DELETED || (run.number <= state->run && end <= state->run))
            continue;
        if (!now->record.size && end && end <= state->store->head.pruned_run) {
            state->pruned++;
            continue;
        }
        change.run = run.number;
        change.time = at->time;
        change.ended = end != 0;
        change.end = end ? od_timeline_find(state->timeline, end)->time : 0;
        OD_TRY(hand_on(state, &change, error));
    }
    return OGRDELTA_OK;
}

/* From the last run to the first, so that each version's end is known when it is met. */
static od_status add_versions(od_store *store, const od_head *head, void *context, od_error *error)
{
    od_status status = OGRDELTA_OK;
    replayer *state = context;
    int64_t reset = 0;
    uint32_t *ends = calloc((size_t)head->versions + 1, sizeof *ends);
    if (!ends)
        return od_no_memory(error);
    state->store = store;
    for (size_t i = state->timeline->count; status == OGRDELTA_OK && i--;) {
        const od_timeline_run *at = &state->timeline->runs[i];
        status = add_spans(state, at, reset, ends, error);
        if (i && at[-1].reset_run != at->reset_run)
            reset = at->number;
    }
    free(ends);
    return status;
}

od_status od_replay_versions(const od_sidecar *sidecar, const od_layouts *layouts,
                             const od_timeline *timeline, int64_t after, od_changes *changes,
                             uint64_t *pruned, od_error *error)
{
    replayer state = {.run = after, .layouts = layouts, .timeline = timeline};
    OD_TRY(replay(sidecar, &state, add_versions, changes, error));
    *pruned = state.pruned;
    return OGRDELTA_OK;
}
