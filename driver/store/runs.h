/* The runs of a store, its scans, and the layouts of its versions. */
#ifndef OD_RUNS_H
#define OD_RUNS_H

#include "store/store.h"
#include "store/version.h"

/* Where a run's effective time comes from. These numbers are stored. */
typedef enum od_dating { OD_DATED_BY_COMMIT, OD_DATED_BY_NAME, OD_DATED_BY_OPTION } od_dating;

/* Stored as its members in order, from `base`: numbers as varints, texts as record values, and the state
 * behind a varint length. The runs of format 1 end before `source_mark`, and one that its commit dates has no
 * `effective`. `schema_changes` is there only if it has any. */
typedef struct od_run {
    int64_t number;
    int64_t base;   /* the run before it */
    int64_t undoes; /* for a rollback, the run that it undoes; else 0 */
    int64_t scan;
    int64_t time; /* microseconds since 1970 */
    uint64_t counts[OD_KIND_COUNT];
    uint32_t first_version, version_count, layout;
    int64_t source_size;
    const char *store_id, *delta_id, *policy_version, *policy_digest;
    const char *source_name, *undeclared, *overrides;
    const char *lineage; /* JSON members about its inputs */
    od_span state_before;
    uint64_t source_mark; /* of its delivery's files: see od_files_mark. 0 if there is none */
    od_dating dating;
    int64_t effective; /* the time that its delivery speaks of: as `time`, in whole milliseconds */
    od_strings schema_changes;
    const char *layer; /* it is not stored */
} od_run;

/* A change of schema that begins so names its layer itself. */
#define OD_OF_LAYER "layer "

/* The first run after `after`; its number is 0 if there is none. */
od_status od_runs_next(od_store *store, int64_t after, od_arena *arena, od_run *run, od_error *error);

/* Appends an od_run for each after `after`, as of `head`, which may be older than the store's own. */
od_status od_runs_list(od_store *store, const od_head *head, int64_t after, od_arena *arena, od_buffer *runs,
                       od_error *error);

/* An unknown run is an error that says which there are. */
od_status od_runs_get(od_store *store, int64_t number, od_arena *arena, od_run *run, od_error *error);

/* That error. */
od_status od_runs_unknown(const char *path, int64_t number, int64_t last, od_error *error);

/* Makes one run, with the totals, of those of several layers that have the same number, and sorts them. */
void od_runs_merge(od_buffer *runs, od_arena *arena);

/* When the last scan was recorded, or with `complete` the last that saw every row; 0 if none was. */
od_status od_scans_last(od_store *store, bool complete, int64_t *time, od_error *error);

/* The bytes of layout `number`, from 1; none if there is no such layout. */
od_status od_layouts_get(od_store *store, uint32_t number, od_arena *arena, od_span *bytes, od_error *error);

/* For a transaction. */
od_status od_runs_add(od_store *store, const od_run *run, od_error *error);

#endif
