#include "diff/replay.h"

#include "diff/judge.h"
#include "store/versions.h"

typedef struct replayer {
    od_store *store;
    od_sink sink;
    od_judge judge;
} replayer;

static od_status begin(replayer *state, od_store *store, od_changes *changes, od_error *error)
{
    *state = (replayer){.store = store, .sink = {.changes = changes}};
    return od_changes_init(changes, error);
}

static od_status end(replayer *state, od_status status, od_error *error)
{
    if (status == OGRDELTA_OK)
        status = od_sink_flush(&state->sink, error);
    if (status == OGRDELTA_OK)
        od_changes_finish(state->sink.changes);
    od_sink_free(&state->sink);
    od_judge_free(&state->judge);
    od_store_release(state->store);
    return status;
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

static od_status hand_on(replayer *state, const od_change *change, uint32_t number, od_error *error)
{
    if (change->now.version.kind != OGRDELTA_DELETED && !change->now.version.record.size)
        return od_fail(
            error,
            "the store %s holds only hashes of those rows (store.keep: hashes), so it cannot replay "
            "them. Use `ogrdelta rollback` and run again",
            state->store->path);
    return od_sink_add(&state->sink, change, (od_ticket){.order = number}, error);
}

od_status od_replay_run(od_store *store, const od_run *run, od_changes *changes, od_error *error)
{
    replayer state;
    od_status status;
    od_change change;
    OD_GOTO(begin(&state, store, changes, error));
    for (uint32_t number = run->first_version; number - run->first_version < run->version_count; number++) {
        OD_GOTO(read_change(&state, number, &change, error));
        OD_GOTO(hand_on(&state, &change, number, error));
    }
    state.sink.tally.counts[OGRDELTA_UNCHANGED] = run->counts[OGRDELTA_UNCHANGED];
cleanup:
    return end(&state, status, error);
}

od_status od_replay_undo(od_store *store, const od_run *run, od_changes *changes, od_error *error)
{
    replayer state;
    od_status status;
    od_change done;
    OD_GOTO(begin(&state, store, changes, error));
    for (uint32_t number = run->first_version; number - run->first_version < run->version_count; number++) {
        OD_GOTO(read_change(&state, number, &done, error));
        od_kind kind = done.now.version.kind;
        od_change undo = {.now = done.before, .before = done.now, .fingerprint = OD_NO_FINGERPRINT};
        undo.now.version.kind = kind == OGRDELTA_DELETED ? OGRDELTA_INSERTED : kind;
        undo.now.version.previous = kind == OGRDELTA_DELETED ? 0 : number;
        undo.now.version.changed = done.now.version.changed;
        if (kind == OGRDELTA_INSERTED)
            undo.now.version = od_version_ending(&done.now.version, number);
        OD_GOTO(od_sink_add(&state.sink, &undo, (od_ticket){.order = number}, error));
    }
cleanup:
    return end(&state, status, error);
}

od_status od_replay_key(od_store *store, const char *stable_id, od_changes *changes, od_error *error)
{
    replayer state;
    od_status status;
    od_buffer printed = {0};
    od_arena arena = {0};
    od_run run = {0};
    od_change change;
    OD_GOTO(begin(&state, store, changes, error));
    while (run.number < store->head.last_run) {
        od_arena_reset(&arena);
        OD_GOTO(od_runs_next(store, run.number, &arena, &run, error));
        for (uint32_t number = run.first_version; number - run.first_version < run.version_count; number++) {
            OD_GOTO(od_versions_get(store, number, &change.now.version, error));
            printed.size = 0;
            od_key_print(change.now.version.key, &printed);
            if (!od_span_equal(od_buffer_span(&printed), od_span_of(stable_id)))
                continue;
            OD_GOTO(read_change(&state, number, &change, error));
            change.run = run.number;
            change.time = run.time;
            OD_GOTO(od_sink_add(&state.sink, &change, (od_ticket){.order = number}, error));
        }
    }
    status = od_buffer_check(&printed, error);
cleanup:
    od_buffer_free(&printed);
    od_arena_free(&arena);
    return end(&state, status, error);
}

/* All that happened to one row, in a ticket's room. */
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

static od_status gather_lives(od_store *store, uint32_t first, od_buffer *found, od_error *error)
{
    od_version version;
    for (uint64_t number = first; number <= store->head.versions; number++) {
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

/* Gives a row that several runs touched, and that was there before and after, its net kind. */
static od_status net_update(od_judge *judge, od_change *change, od_error *error)
{
    od_version *now = &change->now.version;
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
    if (!one->original && now->kind == OGRDELTA_DELETED)
        return OGRDELTA_OK;
    if (!one->original)
        now->kind = OGRDELTA_INSERTED;
    else
        OD_TRY(od_versions_get_previous(state->store, one->original, &change.before.version, error));
    if (one->original && one->events > 1 && now->kind != OGRDELTA_DELETED)
        OD_TRY(net_update(&state->judge, &change, error));
    return now->kind == OGRDELTA_UNCHANGED ? OGRDELTA_OK
                                           : hand_on(state, &change, (uint32_t)one->last, error);
}

od_status od_replay_net(od_store *store, const od_layouts *layouts, uint32_t first, od_changes *changes,
                        od_error *error)
{
    replayer state;
    od_status status;
    od_buffer lives = {0};
    OD_GOTO(begin(&state, store, changes, error));
    OD_GOTO(od_judge_init(&state.judge, layouts, store->head.secret, error));
    OD_GOTO(gather_lives(store, first, &lives, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(&lives, life); i++)
        OD_GOTO(replay_life(&state, &OD_ITEMS(&lives, life)[i], error));
    OD_GOTO(od_sink_flush(&state.sink, error));
    uint64_t *counts = changes->tally.counts;
    counts[OGRDELTA_UNCHANGED] =
        store->head.live + counts[OGRDELTA_DELETED] - od_tally_changes(&changes->tally);
cleanup:
    od_buffer_free(&lives);
    return end(&state, status, error);
}
