/* One transaction on a store: all of it happens, or none. */
#ifndef OD_WRITER_H
#define OD_WRITER_H

#include "store/index.h"
#include "store/runs.h"
#include "store/versions.h"

typedef struct od_writer {
    od_store *store; /* its head stays the old one */
    od_head head;
    od_block block;
    od_buffer edits;
} od_writer;

/* Locks the store, and is OGRDELTA_CONFLICT unless it is at `base`. Close the writer after a failure too. */
od_status od_writer_begin(od_writer *writer, const char *path, const od_head *base, od_error *error);

/* Undoes all that was not committed. */
void od_writer_close(od_writer *writer);

od_status od_writer_add(od_writer *writer, const od_version *version, od_fingerprint fingerprint,
                        od_error *error);

/* What a commit holds besides its versions. */
typedef struct od_commit {
    /* The writer fills in base, scan, time, the versions, store_id and state_before. It raises `number` to
     * the next free one, or sets it to 0 if no version was added: that is a scan without a run. */
    od_run run;
    od_span new_layout; /* the bytes of run.layout, if the store lacks it */
    od_span state;
    bool complete;        /* every live row was seen */
    od_buffer *refreshed; /* see od_index_write */
    od_span sightings;    /* see od_sightings_put */
    od_strings taken_names, taken_digests;
    int64_t history;
    bool always_run; /* a run even without versions, as in a shard that no change fell into */
} od_commit;

od_status od_writer_commit(od_writer *writer, od_commit *commit, od_error *error);

/* Commits a store with no live rows and a new id. Runs and versions stay. */
od_status od_writer_reset(od_writer *writer, od_error *error);

#endif
