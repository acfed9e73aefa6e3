/* libogrdelta: the features of a vector layer that changed since the last delivery.
 *
 *     ogrdelta_error error;
 *     ogrdelta_delta *delta = NULL;
 *     GDALAllRegister();
 *     if (ogrdelta_open("policy.yaml", NULL, NULL, NULL, &delta, &error) != OGRDELTA_OK)
 *         return complain(error.message);
 *     GDALDatasetH dataset = ogrdelta_dataset(delta);
 *     bool done = dataset && process(GDALDatasetGetLayer(dataset, 0));
 *     GDALClose(dataset);
 *     if (done && ogrdelta_commit(delta, NULL, &error) != OGRDELTA_OK)
 *         complain(error.message);
 *     ogrdelta_close(delta);
 *
 * A function that can fail returns a status and fills the caller's error, which must not be NULL. Options
 * are a NULL-terminated list of "NAME=value", or NULL. Text that a handle returns is UTF-8, and lives as
 * long as the handle. Threads may share a delta and its tables, but not a cursor. Later releases only add to
 * this header.
 *
 * These functions neither print nor exit. The DELTA driver does both, but only in ogr2ogr or `gdal vector
 * convert`, or under COMMIT=YES: it prints one line on stderr about the commit, and exits with 1 if the
 * output is one of its inputs, lost rows, or could not be committed. */
#ifndef OGRDELTA_H
#define OGRDELTA_H

#include <stddef.h>
#include <stdint.h>

#include <gdal.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OGRDELTA_API __attribute__((visibility("default")))

typedef enum ogrdelta_status {
    OGRDELTA_OK = 0,
    OGRDELTA_FAILED = 1,    /* bad delivery, bad store, I/O, memory */
    OGRDELTA_USAGE = 2,     /* wrong policy or option */
    OGRDELTA_REFUSED = 3,   /* a guard refused the delta */
    OGRDELTA_CONFLICT = 4,  /* the store moved on meanwhile */
    OGRDELTA_CANCELLED = 5, /* the progress function returned 0 */
} ogrdelta_status;

typedef struct ogrdelta_error {
    ogrdelta_status status;
    char message[4092];
} ogrdelta_error;

typedef enum ogrdelta_kind {
    OGRDELTA_INSERTED = 0,
    OGRDELTA_UPDATED = 1,
    OGRDELTA_DELETED = 2,
    OGRDELTA_REHASHED = 3,
    OGRDELTA_UNCHANGED = 4,
} ogrdelta_kind;

/* The value of `delta_kind`, or NULL for a number that is no kind. */
OGRDELTA_API const char *ogrdelta_kind_name(ogrdelta_kind kind);

/* The library's version, such as "1.0.0". */
OGRDELTA_API const char *ogrdelta_version(void);

/* ---- Deltas ---- */

typedef struct ogrdelta_delta ogrdelta_delta;

/* Finds the pending delta, or replays or audits the store. It writes nothing. The options are the driver's
 * open options (SOURCE, STORE, LAYER, KINDS, DETAIL, FORCE, ACCEPT, HOLD, DELTA_ID,
 * EFFECTIVE, RUN, SINCE, UNTIL, AS_OF, HISTORY, CONSUMER, AUDIT, COMMIT, NUM_THREADS), and:
 *
 *   INSPECT=YES        a delta that a guard refuses still opens; see ogrdelta_refusal
 *   INSPECT=ALL        so does one with bad rows, which refuse it; `delta_held` has them
 *   KEY=stable_id      open `delta_history`, the versions of one feature, instead. Needs no source
 *   SOURCE_LAYER=name  replaces source.layer
 *   SOURCE_OPTION=N=v  an open option for the source; may be repeated
 *   SOURCE_DRIVER=d    a driver to try for the source; may be repeated
 *   POLICY_TEXT=yaml   the policy itself; `policy` then only names it, and its folder
 *   SHARE=YES          reuse the delta of an earlier call, if nothing that it depends on has changed
 *   CATCH_UP=YES       on a sharded store the pending delta is empty, with a warning, and not an error
 *
 * `progress` may be NULL, and is called on this thread. The caller closes `*delta`, which is NULL after a
 * failure. */
OGRDELTA_API ogrdelta_status ogrdelta_open(const char *policy, const char *const *options,
                                           GDALProgressFunc progress, void *progress_data,
                                           ogrdelta_delta **delta, ogrdelta_error *error);

/* Returns the same handle, which now needs one more close. */
OGRDELTA_API ogrdelta_delta *ogrdelta_retain(ogrdelta_delta *delta);

/* Accepts NULL. Closing commits nothing. */
OGRDELTA_API void ogrdelta_close(ogrdelta_delta *delta);

/* Whether the policy has `layers`. The delta then speaks for all of them: its counts and metadata are the
 * totals, with the policy file's name as LAYER, and it has a table for each. It has no causes. */
OGRDELTA_API int ogrdelta_is_dataset(const ogrdelta_delta *delta);

/* One layer's part of the delta, or NULL past the last; for a policy with `layer`, the delta itself. It is
 * like the delta of a single layer, but cannot be committed, and its warnings are the whole's. It lives as
 * long as the whole, and to retain or close it is to retain or close that. */
OGRDELTA_API ogrdelta_delta *ogrdelta_layer(ogrdelta_delta *delta, int index);

/* The rows of that kind in the whole delta, whatever KINDS lets through. */
OGRDELTA_API int64_t ogrdelta_count(const ogrdelta_delta *delta, ogrdelta_kind kind);

/* "NAME=value" items, NULL-terminated: INSERTED, UPDATED, DELETED, UNCHANGED, REHASHED, HELD,
 * POLICY_VERSION, STORE_ID, BASE_RUN and DELTA_ID; LAYER, IDENTITY_COLUMN, STORE, KEEP and COMMIT (export or
 * manual); of the store, LAST_RUN, LIVE_ROWS and SCAN_COUNT; under `match`, SPLITS, MERGES and UNSURE; and
 * where there is one, CONSUMER, UNTIL_RUN, SOURCE, LAST_RUN_AT, LAST_SCAN_AT, HIGH_WATER_MARK and
 * SCHEMA_CHANGES, which has a line for each. INSPECT=YES with DETAIL=YES adds what a reviewer needs, each
 * only where there is one:
 *
 *   GUARDS           a line "key: reason" for each guard that objects and that ACCEPT=YES passes
 *   BAD_ROWS         the policy's bad_rows.mode
 *   APPLY_TARGET     the policy's apply.target, without its password
 *   IGNORED_COLUMNS  the columns that are not compared, with commas
 *   ADDED_COLUMNS    those that came since the last delivery; REMOVED_COLUMNS has those that went */
OGRDELTA_API const char *const *ogrdelta_metadata(const ogrdelta_delta *delta);

/* One item of the metadata, or NULL. */
OGRDELTA_API const char *ogrdelta_item(const ogrdelta_delta *delta, const char *name);

/* The next warning that no caller has taken yet, or NULL. */
OGRDELTA_API const char *ogrdelta_take_warning(ogrdelta_delta *delta);

/* Under INSPECT=YES, why a guard refuses this delta; else NULL. */
OGRDELTA_API const char *ogrdelta_refusal(const ogrdelta_delta *delta);

/* How one hashed column or geometry took part in the updates. */
typedef struct ogrdelta_cause {
    const char *column;
    int64_t rows;  /* updated rows in which it differs */
    int64_t alone; /* those in which nothing else does */
    /* The first such row. The values are made for a message, and are NULL for a geometry or if the store
     * keeps no features. */
    const char *key, *old_value, *new_value;
    double shift;  /* the furthest that a geometry moved; else NaN */
    int in_metres; /* 0 if the layer has no CRS, so that the shift is in the units of its coordinates */
} ogrdelta_cause;

/* The causes, the most frequent first; NULL-terminated. The delta owns them. */
OGRDELTA_API ogrdelta_status ogrdelta_causes(ogrdelta_delta *delta, const ogrdelta_cause *const **causes,
                                             ogrdelta_error *error);

/* Whether this is the pending delta, or that of a CONSUMER; not a replay or an audit. */
OGRDELTA_API int ogrdelta_is_pending(const ogrdelta_delta *delta);

/* Whether KINDS keeps a change out of the delta's tables, or LAYER leaves a layer out. */
OGRDELTA_API int ogrdelta_hides_changes(const ogrdelta_delta *delta);

/* Makes the whole delta a run, all or nothing. `*run` gets its number, or 0 if nothing changed and only the
 * scan was recorded; `run` may be NULL. It is OGRDELTA_CONFLICT if another run came first. It calls nothing
 * in GDAL, so it also works after GDALDestroy.
 *
 * The delta of a CONSUMER makes no run, and moves that consumer to UNTIL_RUN. It is OGRDELTA_CONFLICT if the
 * consumer has moved meanwhile. */
OGRDELTA_API ogrdelta_status ogrdelta_commit(ogrdelta_delta *delta, int64_t *run, ogrdelta_error *error);

/* Writes the delta to `output` as ogr2ogr would with `arguments`, a NULL-terminated list of its options, and
 * reads that back. It fails if a row is not there with its kind and its key, and it commits nothing. An
 * output that is the delivery, the policy or the store is OGRDELTA_USAGE. `*outcome` gets "NAME=value" items,
 * also after a failure; the caller frees them with CSLDestroy:
 *
 *   OBJECTION  why the output, although nothing failed, is not the whole delta; so do not commit
 *   LACKS      which geometry or hashed values it does not hold in full
 *   WARNING    one for each warning */
OGRDELTA_API ogrdelta_status ogrdelta_export(ogrdelta_delta *delta, const char *output,
                                             const char *const *arguments, GDALProgressFunc progress,
                                             void *progress_data, char ***outcome, ogrdelta_error *error);

/* For an output file or folder that is about to be relied on: fails if its disk is full, so that it may be
 * cut short, and else syncs it. A name that is no file on this machine passes. */
OGRDELTA_API ogrdelta_status ogrdelta_secure_output(const char *output, ogrdelta_error *error);

/* Whether ogrdelta_commit has succeeded on this handle, and whether the store had to be made for that. */
OGRDELTA_API int ogrdelta_is_committed(const ogrdelta_delta *delta);
OGRDELTA_API int ogrdelta_makes_store(const ogrdelta_delta *delta);

/* ---- The store. Of the options, these take STORE and POLICY_TEXT ---- */

/* Opens, as a pending delta, the changes that undo the last run. ogrdelta_commit carries them out. */
OGRDELTA_API ogrdelta_status ogrdelta_open_rollback(const char *policy, const char *const *options,
                                                    ogrdelta_delta **delta, ogrdelta_error *error);

/* Where a consumer stands. */
typedef struct ogrdelta_consumer {
    const char *name;
    int64_t run;                         /* the last that it has had */
    int64_t runs_behind, changes_behind; /* the later runs, and the sum of their changes */
    int was_reset;                       /* the store was, after that run; so it must be dropped */
} ogrdelta_consumer;

/* The consumers of the delta's store as they stand now; NULL-terminated. The delta owns them. A delta that
 * was opened with AUDIT=YES costs the least. */
OGRDELTA_API ogrdelta_status ogrdelta_consumers(ogrdelta_delta *delta,
                                                const ogrdelta_consumer *const **consumers,
                                                ogrdelta_error *error);

/* Forgets a consumer, so that pruning no longer waits for it. An unknown one is an error. */
OGRDELTA_API ogrdelta_status ogrdelta_drop_consumer(const char *policy, const char *const *options,
                                                    const char *name, ogrdelta_error *error);

/* Forgets the live rows and gives the store a new id, so that the next run is a first run. Runs and events
 * stay. */
OGRDELTA_API ogrdelta_status ogrdelta_reset(const char *policy, const char *const *options,
                                            ogrdelta_error *error);

/* Reads the whole store, and checks its seals, its history, its index and each stored feature's key and
 * digest. A fault is OGRDELTA_FAILED. */
OGRDELTA_API ogrdelta_status ogrdelta_verify(const char *policy, const char *const *options,
                                             GDALProgressFunc progress, void *progress_data,
                                             ogrdelta_error *error);

/* The manifest of the run that the option RUN names, else of the last, as one line of JSON. The caller frees
 * it with ogrdelta_free. */
OGRDELTA_API ogrdelta_status ogrdelta_lineage(const char *policy, const char *const *options, char **json,
                                              ogrdelta_error *error);

/* Masks, in place, the passwords in a connection string, a URL or a message. The text never grows. */
OGRDELTA_API void ogrdelta_redact(char *text);

/* The one of `words`, a NULL-terminated list, that `typed` is most likely a misspelling of; or NULL. */
OGRDELTA_API const char *ogrdelta_nearest(const char *typed, const char *const *words);

/* A private folder in CPL_TMPDIR, which goes away after the process has ended, however it ends. The library
 * owns the name. It is NULL, with errno set, if no folder can be made. */
OGRDELTA_API const char *ogrdelta_scratch_folder(void);

/* Frees text that the library handed over. Accepts NULL. */
OGRDELTA_API void ogrdelta_free(char *text);

/* ---- A delta as lines of text. These commit nothing ---- */

/* Takes a line, with its line end. Returning 0 stops the call, with OGRDELTA_CANCELLED. */
typedef int (*ogrdelta_line_func)(const char *line, void *data);

/* A line of JSON for each change, in Debezium's envelope. */
OGRDELTA_API ogrdelta_status ogrdelta_events(ogrdelta_delta *delta, ogrdelta_line_func emit, void *data,
                                             ogrdelta_error *error);

/* A line z/x/y for each web map tile that an old or a new shape touches. After a failure there was no line.
 *
 *   ZOOM=10-16  one level or a range, from 0 to 24; required
 *   BUFFER=0.1  also the tiles within this share of a tile; else 0
 *   LIMIT=n     more tiles are OGRDELTA_FAILED; else 10,000,000 */
OGRDELTA_API ogrdelta_status ogrdelta_tiles(ogrdelta_delta *delta, const char *const *options,
                                            GDALProgressFunc progress, void *progress_data,
                                            ogrdelta_line_func emit, void *data, ogrdelta_error *error);

/* ---- Targets ---- */

/* Brings a PostGIS, GeoPackage or SpatiaLite table up to date, or one for each layer of a dataset, in one
 * transaction, and then commits. It takes the options of ogrdelta_open that shape a pending delta, and:
 *
 *   TARGET=name        replaces apply.target
 *   DELTA_FILE=name    applies this exported delta, which must be the whole of a run or of the pending delta
 *   CATCH_UP_ONLY=YES  brings the target to the store's last run, and reads no delivery
 *   ROLLBACK=YES       undoes the last run, in the target and in the store
 *   DRY_RUN=YES        changes nothing, and only says what would be done. LAYER may narrow it
 *
 * `*outcome` gets "NAME=value" items, also after a failure: the delta's metadata as far as it is known, RUN,
 * what was done to the target, and a WARNING for each warning. For a dataset these are the totals, and each
 * layer's own items follow, from a further item LAYER on. The caller frees them with CSLDestroy. */
OGRDELTA_API ogrdelta_status ogrdelta_apply(const char *policy, const char *const *options,
                                            GDALProgressFunc progress, void *progress_data, char ***outcome,
                                            ogrdelta_error *error);

/* As ogrdelta_verify, and then compares the target, if there is one, with the store's live rows. It takes
 * STORE, TARGET and LAYER, and REPAIR=YES to mend what differs. A difference that is left is
 * OGRDELTA_FAILED. `*outcome` is as for ogrdelta_apply. */
OGRDELTA_API ogrdelta_status ogrdelta_verify_target(const char *policy, const char *const *options,
                                                    GDALProgressFunc progress, void *progress_data,
                                                    char ***outcome, ogrdelta_error *error);

/* ---- Without a policy ---- */

/* A commented policy for the delivery `source`. With `newer`, a later delivery or NULL, it measures what it
 * would otherwise guess. It takes SOURCE_LAYER, SOURCE_OPTION and SOURCE_DRIVER; IDENTITY=a,b to name the
 * key; ALL=YES for every layer; MATCH=YES or NO to have `match` always or never, and not only where no key is
 * sound; and SIGNALS=YES for a catalogue. POLICY=path says where the text will be saved, so that source.path
 * can be relative. With ALL, SOURCE_LAYER and IDENTITY may be repeated, and IDENTITY=layer: a,b is for one
 * layer. The caller frees the text with ogrdelta_free. */
OGRDELTA_API ogrdelta_status ogrdelta_suggest_policy(const char *source, const char *newer,
                                                     const char *const *options, GDALProgressFunc progress,
                                                     void *progress_data, char **yaml, ogrdelta_error *error);

/* The delta from one dataset to another. No guard applies, no file is left, and it cannot be committed. It
 * takes KINDS, DETAIL, FORCE, NUM_THREADS and the options of ogrdelta_suggest_policy, or POLICY=path. Its
 * metadata has OLD_SOURCE and NEW_SOURCE. Without a policy, it also says what was chosen: IDENTITY_REASON,
 * IGNORED_COLUMNS, ADDED_COLUMNS, REMOVED_COLUMNS, RENAMED_COLUMNS and CRS_NOTE. With ALL=YES, or a policy
 * that has `layers`, it is a dataset: each layer has those, and the whole has ADDED_LAYERS and
 * REMOVED_LAYERS, with a line for each layer that only one side has. */
OGRDELTA_API ogrdelta_status ogrdelta_compare(const char *older, const char *newer,
                                              const char *const *options, GDALProgressFunc progress,
                                              void *progress_data, ogrdelta_delta **delta,
                                              ogrdelta_error *error);

/* ---- A cluster ----
 *
 * The stages of a delta against a sharded store, for an engine to schedule. One process leads:
 *
 *     open;  scan* each task;  classify* each shard;  guard;  write* each shard;  commit;  settle* each shard
 *
 * The starred stages take only bytes, run on any machine that sees the policy, the delivery and the store
 * under the same paths, and are safe to run twice. Call GDALAllRegister there first. */

typedef struct ogrdelta_cluster ogrdelta_cluster;

/* Where a function fills one in, the caller frees `data` with ogrdelta_free. */
typedef struct ogrdelta_bytes {
    char *data;
    size_t size;
} ogrdelta_bytes;

/* Settles the columns, the definition and the tasks. It takes SOURCE, STORE, DETAIL, FORCE, ACCEPT and the
 * SOURCE_ options of ogrdelta_open, and:
 *
 *   SHARDS=n      for a new store; else one for every 2 million rows
 *   RANGE_ROWS=n  the rows of a task, where a file can be split; else 250,000 */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_open(const char *policy, const char *const *options,
                                                   ogrdelta_cluster **cluster, ogrdelta_error *error);

/* Accepts NULL. Without a commit, it removes what the stages left in the store. */
OGRDELTA_API void ogrdelta_cluster_close(ogrdelta_cluster *cluster);

/* As ogrdelta_metadata, with SHARDS and TASKS. The counts, DELTA_ID and SHUFFLED_BYTES are those of the
 * delta once the guard has passed it. */
OGRDELTA_API const char *const *ogrdelta_cluster_metadata(const ogrdelta_cluster *cluster);
OGRDELTA_API const char *ogrdelta_cluster_take_warning(ogrdelta_cluster *cluster);

/* The cluster owns these bytes, which may hold the source's password. Past the last task there are none. */
OGRDELTA_API ogrdelta_bytes ogrdelta_cluster_plan(const ogrdelta_cluster *cluster);
OGRDELTA_API ogrdelta_bytes ogrdelta_cluster_task(const ogrdelta_cluster *cluster, size_t task);

/* Reads and hashes a task's rows, and fills in a batch for each of the `count` shards. */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_scan(ogrdelta_bytes plan, ogrdelta_bytes task,
                                                   ogrdelta_bytes *batches, size_t count,
                                                   ogrdelta_error *error);

/* Finds a shard's changes from its batch of every task, in any order, and leaves them in the store's folder.
 */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_classify(ogrdelta_bytes plan, size_t shard,
                                                       const ogrdelta_bytes *batches, size_t count,
                                                       ogrdelta_bytes *report, ogrdelta_error *error);

/* Runs the guards on the reports of all shards, in the order of the shards. */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_guard(ogrdelta_cluster *cluster, const ogrdelta_bytes *reports,
                                                    size_t count, ogrdelta_error *error);

/* Writes a shard's changes to a new file with GDAL's driver `format`, and reads them back. */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_write(ogrdelta_bytes plan, size_t shard, const char *path,
                                                    const char *format, ogrdelta_error *error);

/* Commits all shards at once, by publishing the manifest. `*run` is as for ogrdelta_commit. */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_commit(ogrdelta_cluster *cluster, int64_t *run,
                                                     ogrdelta_error *error);

/* Moves a shard's committed changes into its own store. If this is left out, the next run does it. */
OGRDELTA_API ogrdelta_status ogrdelta_cluster_settle(ogrdelta_bytes plan, size_t shard,
                                                     ogrdelta_error *error);

/* ---- Rows ---- */

/* A delta as a read-only GDAL dataset, which keeps the delta open and never commits by itself. The caller
 * closes it with GDALClose. After a failure it is NULL, and GDAL has the error. */
OGRDELTA_API GDALDatasetH ogrdelta_dataset(ogrdelta_delta *delta);

/* The table of that name as a stream of Arrow's C interface, for a reader that knows nothing of GDAL. It has
 * no FID. The first geometry is named `geometry` if no other column is, and each is GeoArrow's WKB with its
 * CRS. The stream keeps the delta open until the caller releases it. */
struct ArrowArrayStream;
OGRDELTA_API ogrdelta_status ogrdelta_arrow_stream(ogrdelta_delta *delta, const char *table,
                                                   struct ArrowArrayStream *stream, ogrdelta_error *error);

/* Registers the DELTA driver, as loading the plugin does. */
OGRDELTA_API void ogrdelta_register(void);

/* The rows behind one of the dataset's layers. The delta owns it. Rows count from 0; a FID is its row plus 1.
 */
typedef struct ogrdelta_table ogrdelta_table;

/* The name of table `index`, or NULL past the last. `delta_before` and `delta_held` are not listed. In a
 * dataset they end in a layer's name, as in `delta_held_parcels`, and so does `delta_history` where several
 * layers are shown. Where only one is, the short names work too. */
OGRDELTA_API const char *ogrdelta_table_name(const ogrdelta_delta *delta, int index);

/* `*table` is NULL if there is none of that name. */
OGRDELTA_API ogrdelta_status ogrdelta_table_get(ogrdelta_delta *delta, const char *name,
                                                ogrdelta_table **table, ogrdelta_error *error);

OGRDELTA_API int64_t ogrdelta_table_rows(const ogrdelta_table *table);

/* Of geometry field `field`. With no geometry, MinX is greater than MaxX. */
OGRDELTA_API ogrdelta_status ogrdelta_table_extent(ogrdelta_table *table, int field, OGREnvelope *extent,
                                                   ogrdelta_error *error);

/* The rows, in order, whose geometry may meet `box`; the first call builds an index. The caller frees
 * `*rows` with VSIFree. */
OGRDELTA_API ogrdelta_status ogrdelta_table_search(ogrdelta_table *table, int field, const OGREnvelope *box,
                                                   int64_t **rows, size_t *count, ogrdelta_error *error);

/* Reads a table's rows in any order. Close it before the delta. */
typedef struct ogrdelta_cursor ogrdelta_cursor;

OGRDELTA_API ogrdelta_status ogrdelta_cursor_open(ogrdelta_table *table, ogrdelta_cursor **cursor,
                                                  ogrdelta_error *error);

/* Accepts NULL. */
OGRDELTA_API void ogrdelta_cursor_close(ogrdelta_cursor *cursor);

/* The cursor holds one reference to it. Fields that are set to be ignored in it are left unset. */
OGRDELTA_API OGRFeatureDefnH ogrdelta_cursor_definition(const ogrdelta_cursor *cursor);

/* The caller destroys the feature. */
OGRDELTA_API ogrdelta_status ogrdelta_cursor_read(ogrdelta_cursor *cursor, int64_t row, OGRFeatureH *feature,
                                                  ogrdelta_error *error);

#ifdef __cplusplus
}
#endif

#endif
