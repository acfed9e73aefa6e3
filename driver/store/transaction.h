/* One transaction on a store file: all of it happens, or none. It may write several layers, one after the
 * other, and they then share one run number and one time.
 *
 *   od_transaction_begin
 *   for each layer:  od_transaction_open_layer,  od_transaction_add ...,  od_transaction_close_layer
 *   od_transaction_commit,  od_transaction_close
 *
 * A store of an older format has the current one after the commit. */
#ifndef OD_TRANSACTION_H
#define OD_TRANSACTION_H

#include "store/change.h"
#include "store/index.h"
#include "store/runs.h"
#include "store/versions.h"

/* What a commit writes for one layer besides its versions. */
typedef struct od_commit {
    od_run run;         /* the transaction fills in its number, base, scan, time, versions and state before */
    od_span new_layout; /* the bytes of run.layout, if the store lacks it */
    od_span state;
    bool complete;      /* every live row was seen */
    bool keep_features; /* else a delivered row leaves only its sketch */
    int64_t history;    /* how many runs keep their features; 0 for all */
    od_span refreshed;  /* see od_index_write */
    od_span sightings;  /* see od_sightings_put */
    od_strings taken_names, taken_notes;
} od_commit;

/* Starts as {0}. */
typedef struct od_transaction {
    bool temporary;  /* the caller may say that the store need not outlast a power cut */
    od_store *store; /* its head is that of the open layer, as it was */
    od_directory directory;
    int64_t run; /* 0 for a scan that found nothing */
    int64_t scan;
    int64_t time; /* the caller may fix it beforehand */
    int64_t
        prunable; /* the last run that the consumers can spare. A cluster's files are told after the start */

    /* Of the open layer. */
    const od_commit *commit;
    od_head head;
    od_block block;
    od_buffer edits;
} od_transaction;

/* Locks the store, and is OGRDELTA_CONFLICT unless it is at `base`, the head of any of its layers. A `run`
 * that is not 0 is raised to the next free number. Close the transaction after a failure too. */
od_status od_transaction_begin(od_transaction *transaction, const char *path, const od_head *base,
                               int64_t run, od_error *error);

/* In place of that, for a change to the directory alone: locks the store wherever it stands. */
od_status od_transaction_lock(od_transaction *transaction, const char *path, const char *layer,
                              od_error *error);

/* Undoes all that was not committed. */
void od_transaction_close(od_transaction *transaction);

/* It is OGRDELTA_CONFLICT unless the layer is at `base`. A layer that the store lacks is added. */
od_status od_transaction_open_layer(od_transaction *transaction, const od_head *base, const od_commit *commit,
                                    od_error *error);

/* An unchanged row adds nothing. */
od_status od_transaction_add(od_transaction *transaction, const od_change *change, od_error *error);

od_status od_transaction_close_layer(od_transaction *transaction, od_error *error);

/* In place of writing layers: leaves each without live rows, under a new store id. Runs and versions stay. */
od_status od_transaction_reset(od_transaction *transaction, od_error *error);

od_status od_transaction_commit(od_transaction *transaction, od_error *error);

#endif
