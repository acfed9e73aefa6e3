/* A tracker is one layer's policy and its store. It makes changesets, from a delivery or from the store's
 * history, and commits them. All of them start from the store as the tracker read it: if another process
 * commits meanwhile, a call is OGRDELTA_CONFLICT, and the caller starts again with a new tracker.
 *
 *   od_tracker_new,  od_tracker_read_store,  od_tracker_scan,  hand the rows on,  od_tracker_commit
 *
 * One thread at a time may use it. Between calls it holds no lock. Free a changeset before its tracker. */
#ifndef OD_TRACKER_H
#define OD_TRACKER_H

#include "diff/changeset.h"
#include "store/sidecar.h"
#include "tracker/options.h"

/* A warning that starts so is about the whole of a dataset, whichever layer has it. */
#define OD_OF_NO_LAYER "the delivery "

typedef struct od_tracker {
    od_arena arena;
    od_policy *policy;
    const char *store_path; /* absolute */

    /* The caller may set these before od_tracker_read_store. */
    bool for_cluster;
    bool is_temporary; /* nobody else sees the store, so it is not synced, nor described */
    GDALProgressFunc progress;
    void *progress_data;

    od_sidecar store;
    od_spool *spool;       /* its dataset's, for the rows of its changesets; or NULL */
    const od_state *state; /* what the last scan left; NULL before the first run */
    int64_t commit_time;   /* see od_tracker_effective; else 0 */
} od_tracker;

/* tracker.c */

/* Reads the policy, and nothing else. `text`, if not NULL, is the policy itself, which `path` then only
 * names. `store`, if not NULL, replaces store.path. It refuses a policy with `layers`: see dataset.h. */
od_status od_tracker_new(const char *path, const char *text, const char *store, od_tracker **tracker,
                         od_error *error);

/* The same for a policy that is read already. It takes that over, unless a dataset owns it. */
od_status od_tracker_of(od_policy *policy, const char *store, od_tracker **tracker, od_error *error);
void od_tracker_free(od_tracker *tracker);

/* Opens the store and reads where it stands. Call it once, before any of the rest. A missing store is an
 * error only under store.must_exist. */
od_status od_tracker_read_store(od_tracker *tracker, od_error *error);

/* The part of that which follows once `store` is set. */
od_status od_tracker_read_state(od_tracker *tracker, od_error *error);

/* Fails if there is no store. */
od_status od_tracker_need_store(const od_tracker *tracker, od_error *error);

/* Whether the next commit is the layer's first. */
static inline bool od_tracker_makes_store(const od_tracker *tracker)
{
    return !tracker->store.head.scans;
}

/* OGRDELTA_CONFLICT if the store has been made, reset or given a run since it was read. Of a dataset, ask
 * the lead. */
od_status od_tracker_check_store(const od_tracker *tracker, od_error *error);

/* Appends an od_run for each run after `after`. `arena` gets their texts. */
od_status od_tracker_runs(od_tracker *tracker, int64_t after, od_arena *arena, od_buffer *runs,
                          od_error *error);

/* Makes the pending changesets, one for each layer, a single run: all of them or none. `*run` is the least
 * number that it may have, and gets its number, or 0 if nothing changed and only the scan was recorded. That
 * of a consumer makes no run. It calls neither GDAL nor OpenSSL. */
od_status od_tracker_commit(const od_tracker *tracker, const od_changeset *const *changesets, size_t count,
                            int64_t *run, od_error *error);

/* Forgets the live rows of all layers, and gives the store a new id. */
od_status od_tracker_reset(const od_tracker *tracker, od_error *error);

/* pending.c */

/* The delivery minus the store. One that a guard refuses is no failure: see od_changeset_check. */
od_status od_tracker_scan(od_tracker *tracker, const od_scan_options *options, od_changeset **changeset,
                          od_error *error);

/* hold.c: before a changeset of od_tracker_scan is handed on, holds back more of its changes as bad rows.
 * `reasons` has a text or NULL for each change. The changeset gets another id, and may now be refused. */
od_status od_tracker_hold(const od_tracker *tracker, od_changeset *changeset, const char *const *reasons,
                          od_error *error);

/* age.c: the effective time of the run that this pending changeset will be. It fixes the time of the commit.
 */
int64_t od_tracker_effective(od_tracker *tracker, const od_changeset *changeset);

/* replay.c: the changesets that need no delivery. */

typedef enum od_replay_kind {
    OD_REPLAY_RUN,      /* the delta of `run`, which may be OD_LAST_RUN */
    OD_REPLAY_SINCE,    /* the net change after `run`, up to `until`; after 0, all live rows */
    OD_REPLAY_DIGESTS,  /* all live rows as inserts, with key and digest but perhaps no feature */
    OD_REPLAY_EVENTS,   /* each change after `run` with its run and time, and perhaps no feature */
    OD_REPLAY_KEY,      /* each change of the row whose key prints as `key`, with its run and time */
    OD_REPLAY_UNDO,     /* the changes that undo the last run. They are pending */
    OD_REPLAY_NOTHING,  /* no change. It is pending, and committing it writes nothing */
    OD_REPLAY_VERSIONS, /* each version that began or ended after `run`, with its run and its span */
    OD_REPLAY_CONSUMER, /* the net change that `consumer` lacks. It is pending */
} od_replay_kind;

typedef struct od_replay {
    od_replay_kind kind;
    int64_t run;
    const char *key;
    int64_t until;                  /* 0 for the store as it is now; or a run, or OD_LAST_RUN */
    od_date since_date, until_date; /* in place of `run` and `until` */
    const char *consumer;
    bool unchanged;     /* the live rows that did not change are wanted too */
    bool as_of;         /* a dataset shows only the layers that took part in the last of the runs */
    bool joined_since;  /* `run` is 0 because the layer joined its dataset after the run that was asked for */
    bool with_features; /* events keep those that the store still has */
    bool accept;        /* versions that were pruned are left out, with a warning; else they are an error */
} od_replay;

od_status od_tracker_replay(od_tracker *tracker, od_replay replay, od_changeset **changeset, od_error *error);

/* The last run that the consumer has had, or 0. It fails if no delta leads on from there. */
od_status od_tracker_find_consumer(od_tracker *tracker, const char *name, int64_t *run, od_error *error);

/* metadata.c */

/* Adds the NAME=value items that ogrdelta_metadata documents. `changeset` is NULL for the store alone. */
od_status od_tracker_describe(od_tracker *tracker, const od_changeset *changeset, od_arena *arena,
                              od_strings *items, od_error *error);

/* review.c: adds the further items of INSPECT=YES with DETAIL=YES. */
od_status od_tracker_review(const od_tracker *tracker, const od_changeset *changeset, od_arena *arena,
                            od_strings *items, od_error *error);

#endif
