/* The guards on the totals, and the commit. An attempt works in a folder of its own, which counts for nothing
 * until a manifest names it. */
#include <cpl_vsi.h>
#include <errno.h>
#include <stdlib.h>

#include "cluster/leader.h"
#include "cluster/report.h"
#include "os/file.h"
#include "store/consumers.h"

od_status od_attempt_begin(ogrdelta_cluster *cluster, od_error *error)
{
    od_tracker *tracker = cluster->tracker;
    const char *folder = od_attempt_path(&cluster->arena, tracker->store_path, &cluster->plan.manifest);
    cluster->made_store = VSIMkdir(tracker->store_path, 0777) == 0;
    cluster->begun = (cluster->made_store || errno == EEXIST) && VSIMkdir(folder, 0777) == 0;
    return cluster->begun
               ? OGRDELTA_OK
               : od_fail(error, "cannot write in the store %s: %s", tracker->store_path, strerror(errno));
}

/* Every shard caught up with the generation before this one when it was classified. */
static void remove_if_earlier(const char *name, void *context)
{
    ogrdelta_cluster *cluster = context;
    int64_t generation = od_attempt_generation(name);
    if (generation && generation <= cluster->plan.manifest.generation &&
        !strstr(name, cluster->plan.manifest.token))
        VSIRmdirRecursive(od_arena_printf(&cluster->arena, "%s/%s", cluster->tracker->store_path, name));
}

void od_attempt_end(ogrdelta_cluster *cluster)
{
    od_tracker *tracker = cluster->tracker;
    if (!cluster->begun)
        return;
    od_sidecar_pause(&tracker->store);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    if (cluster->committed)
        od_folder_each(tracker->store_path, remove_if_earlier, cluster);
    else if (!od_manifest_may_stand(tracker->store_path, &cluster->plan.manifest))
        VSIRmdirRecursive(od_attempt_path(&cluster->arena, tracker->store_path, &cluster->plan.manifest));
    CPLPopErrorHandler();
    if (cluster->made_store)
        VSIRmdir(tracker->store_path); /* only if it is empty */
}

static od_status add_reports(ogrdelta_cluster *cluster, const ogrdelta_bytes *reports, od_totals *totals,
                             od_error *error)
{
    OD_TRY(od_changes_init(&totals->findings->changes, error));
    for (size_t shard = 0; shard < (size_t)cluster->plan.manifest.shards; shard++) {
        od_reader report;
        if (!od_parcel_open(reports[shard], &cluster->plan, shard, &report))
            return od_fail(error, "the report of shard %zu is damaged, or is not its own", shard);
        OD_TRY(od_totals_add(totals, &report, error));
    }
    od_changes_finish(&totals->findings->changes);
    qsort(totals->causes->items, totals->causes->count, sizeof(od_cause), od_cause_order);
    cluster->shuffled = totals->shuffled;
    return totals->receipts == cluster->plan.tasks ? OGRDELTA_OK
                                                   : od_fail(error, "not every task has reported its rows");
}

ogrdelta_status ogrdelta_cluster_guard(ogrdelta_cluster *cluster, const ogrdelta_bytes *reports, size_t count,
                                       ogrdelta_error *error)
{
    od_changeset *made = cluster->run.changeset;
    od_pending *run = &cluster->run;
    if (cluster->judged || count != (size_t)cluster->plan.manifest.shards)
        return od_fail_as(error, OGRDELTA_USAGE, "the guards run once, on the reports of all shards");
    cluster->judged = true;
    od_totals totals = {.arena = &made->arena,
                        .findings = &made->findings,
                        .causes = &made->causes,
                        .slots = od_slot_count(&run->state.definition),
                        .warnings = &made->warnings,
                        .parts = run->source ? run->intake.parts.count : 0};
    totals.taken = od_arena_alloc(&cluster->arena, totals.parts + 1, sizeof *totals.taken);
    made->causes.items = od_arena_alloc(&cluster->arena, totals.slots + 1, sizeof(od_cause));
    OD_TRY(od_arena_check(&cluster->arena, error));
    OD_TRY(add_reports(cluster, reports, &totals, error));
    OD_TRY(od_intake_confirm(&run->intake, &made->arena, error));
    for (size_t part = 0; part < totals.parts; part++)
        OD_TRY(od_source_confirm(run->source, part, totals.taken[part], error));
    OD_TRY(od_pending_end(run, error));

    OD_TRY(od_changeset_check(made, error));
    OD_TRY(od_cluster_describe(cluster, error));
    cluster->passed = true;
    return OGRDELTA_OK;
}

/* The attempt's summary is the last one with this scan added. */
static od_status write_summary(ogrdelta_cluster *cluster, od_manifest *manifest, od_error *error)
{
    od_status status;
    od_tracker *tracker = cluster->tracker;
    const char *path = od_summary_path(&cluster->arena, tracker->store_path, manifest);
    od_transaction transaction = {0};
    od_store *last = tracker->store.summary;
    const od_head *base = last ? &last->head : &tracker->store.head;
    const od_changeset *changeset = cluster->run.changeset;
    od_directory consumers;
    OD_GOTO(od_arena_check(&cluster->arena, error));
    OD_GOTO(last ? od_store_copy(last, path, error) : od_store_create(path, base, error));
    OD_GOTO(od_transaction_begin(&transaction, path, base,
                                 od_tally_changes(od_changeset_tally(changeset)) > 0, error));
    OD_GOTO(od_consumers_read(&tracker->store, &cluster->arena, &consumers, error));
    transaction.prunable = od_consumers_slowest(&consumers, base);
    OD_GOTO(od_transaction_open_layer(&transaction, base, changeset->commit, error));
    OD_GOTO(od_transaction_close_layer(&transaction, error));
    OD_GOTO(od_transaction_commit(&transaction, error));
    manifest->run = transaction.head.last_run;
cleanup:
    od_transaction_close(&transaction);
    return status;
}

static od_status check_prepared(ogrdelta_cluster *cluster, const od_manifest *manifest, od_error *error)
{
    for (int64_t shard = 0; shard < manifest->shards; shard++) {
        const char *path = od_prepared_path(&cluster->arena, cluster->tracker->store_path, manifest, shard);
        if (!od_path_exists(path))
            return od_fail(error, "cannot read %s, which a worker wrote: %s. Nothing was committed", path,
                           strerror(errno));
    }
    return OGRDELTA_OK;
}

ogrdelta_status ogrdelta_cluster_commit(ogrdelta_cluster *cluster, int64_t *run, ogrdelta_error *error)
{
    od_status status;
    od_tracker *tracker = cluster->tracker;
    const uint64_t *counts = od_changeset_tally(cluster->run.changeset)->counts;
    od_manifest manifest = cluster->plan.manifest;
    if (!cluster->passed)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "a delta is committed once, after the guards have passed it");
    cluster->passed = false;
    manifest.live =
        (int64_t)(tracker->store.head.live + counts[OGRDELTA_INSERTED] - counts[OGRDELTA_DELETED]);
    manifest.complete = tracker->policy->source.complete;
    manifest.keep_features = tracker->policy->store.keep_features;
    manifest.history = tracker->policy->store.history;
    OD_GOTO(check_prepared(cluster, &manifest, error));
    OD_GOTO(write_summary(cluster, &manifest, error));
    OD_GOTO(od_manifest_publish(tracker->store_path, &manifest, error));
    cluster->committed = true;
    if (run)
        *run = manifest.run > tracker->store.head.last_run ? manifest.run : 0;
cleanup:
    /* The run that wins a race removes the folder of the one that loses it. */
    return status == OGRDELTA_OK ? status : od_shards_check_newest(&tracker->store, status, error);
}
