/* The guards on the totals, and the commit. An attempt works in a folder of its own, which counts for nothing
 * until a manifest names it. */
#include <cpl_vsi.h>
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shard/leader.h"
#include "shard/report.h"

od_status od_attempt_begin(ogrdelta_cluster *cluster, od_error *error)
{
    ogrdelta_delta *delta = cluster->delta;
    const char *folder = od_attempt_path(&delta->arena, delta->store_path, &cluster->plan.manifest);
    cluster->made_store = mkdir(delta->store_path, 0777) == 0;
    cluster->begun = (cluster->made_store || errno == EEXIST) && mkdir(folder, 0777) == 0;
    return cluster->begun
               ? OGRDELTA_OK
               : od_fail(error, "cannot write in the store %s: %s", delta->store_path, strerror(errno));
}

/* Every shard caught up with the generation before this one when it was classified. */
static void remove_earlier_attempts(ogrdelta_cluster *cluster)
{
    ogrdelta_delta *delta = cluster->delta;
    DIR *store = opendir(delta->store_path);
    for (const struct dirent *entry; store && (entry = readdir(store)) != NULL;) {
        int64_t generation = od_attempt_generation(entry->d_name);
        if (generation && generation <= cluster->plan.manifest.generation &&
            !strstr(entry->d_name, cluster->plan.manifest.token))
            VSIRmdirRecursive(od_arena_printf(&delta->arena, "%s/%s", delta->store_path, entry->d_name));
    }
    if (store)
        closedir(store);
}

void od_attempt_end(ogrdelta_cluster *cluster)
{
    ogrdelta_delta *delta = cluster->delta;
    if (!cluster->begun)
        return;
    od_store_close(delta->store);
    delta->store = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    if (cluster->committed)
        remove_earlier_attempts(cluster);
    else if (!od_manifest_may_stand(delta->store_path, &cluster->plan.manifest))
        VSIRmdirRecursive(od_attempt_path(&delta->arena, delta->store_path, &cluster->plan.manifest));
    CPLPopErrorHandler();
    if (cluster->made_store)
        rmdir(delta->store_path); /* only if it is empty */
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
    od_totals_finish(totals);
    cluster->shuffled = totals->shuffled;
    return totals->receipts == cluster->plan.tasks ? OGRDELTA_OK
                                                   : od_fail(error, "not every task has reported its rows");
}

ogrdelta_status ogrdelta_cluster_guard(ogrdelta_cluster *cluster, const ogrdelta_bytes *reports, size_t count,
                                       ogrdelta_error *error)
{
    ogrdelta_delta *delta = cluster->delta;
    od_pending *run = &cluster->run;
    if (cluster->judged || count != (size_t)cluster->plan.manifest.shards)
        return od_fail_as(error, OGRDELTA_USAGE, "the guards run once, on the reports of all shards");
    cluster->judged = true;
    od_totals totals = {.arena = &delta->arena,
                        .findings = &delta->findings,
                        .causes = &delta->causes,
                        .slots = od_slot_count(&run->state.definition),
                        .warnings = &delta->warnings,
                        .parts = run->source ? run->intake.parts.count : 0};
    totals.taken = od_arena_alloc(&delta->arena, totals.parts + 1, sizeof *totals.taken);
    delta->causes.items = od_arena_alloc(&delta->arena, totals.slots + 1, sizeof(od_cause));
    OD_TRY(od_arena_check(&delta->arena, error));
    OD_TRY(add_reports(cluster, reports, &totals, error));
    OD_TRY(od_intake_confirm(delta, &run->intake, error));
    for (size_t part = 0; part < totals.parts; part++)
        OD_TRY(od_source_confirm(run->source, part, totals.taken[part], error));
    OD_TRY(od_pending_end(run, error));
    OD_TRY(od_cluster_describe(cluster, error));
    cluster->passed = true;
    return OGRDELTA_OK;
}

/* The attempt's ledger is the last one with this scan added. */
static od_status write_ledger(ogrdelta_cluster *cluster, od_manifest *manifest, od_error *error)
{
    od_status status;
    ogrdelta_delta *delta = cluster->delta;
    const char *path = od_ledger_path(&delta->arena, delta->store_path, manifest);
    od_writer writer = {0};
    od_commit commit = delta->commit;
    commit.always_run = od_tally_changes(&delta->findings.changes.tally) > 0;
    OD_GOTO(od_arena_check(&delta->arena, error));
    OD_GOTO(delta->store ? od_store_copy(delta->store, path, error)
                         : od_store_create(path, &delta->head, error));
    OD_GOTO(od_writer_begin(&writer, path, delta->store ? &delta->store->head : &delta->head, error));
    OD_GOTO(od_writer_commit(&writer, &commit, error));
    manifest->run = writer.head.last_run;
cleanup:
    od_writer_close(&writer);
    return status;
}

static od_status check_prepared(ogrdelta_delta *delta, const od_manifest *manifest, od_error *error)
{
    for (int64_t shard = 0; shard < manifest->shards; shard++) {
        const char *path = od_prepared_path(&delta->arena, delta->store_path, manifest, shard);
        if (access(path, R_OK) != 0)
            return od_fail(error, "cannot read %s, which a worker wrote: %s. Nothing was committed", path,
                           strerror(errno));
    }
    return OGRDELTA_OK;
}

/* The run that wins a race removes the folder of the one that loses it. */
static od_status blame_rival(const ogrdelta_delta *delta, od_status status, od_error *error)
{
    od_manifest newest;
    od_error ignored;
    bool foreign;
    bool beaten = od_manifest_load(delta->store_path, &newest, &foreign, &ignored) == OGRDELTA_OK &&
                  newest.generation > delta->manifest.generation;
    return beaten ? od_shards_moved_on(delta, error) : status;
}

ogrdelta_status ogrdelta_cluster_commit(ogrdelta_cluster *cluster, int64_t *run, ogrdelta_error *error)
{
    od_status status;
    ogrdelta_delta *delta = cluster->delta;
    const uint64_t *counts = delta->findings.changes.tally.counts;
    od_manifest manifest = cluster->plan.manifest;
    if (!cluster->passed)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "a delta is committed once, after the guards have passed it");
    cluster->passed = false;
    manifest.live = (int64_t)(delta->head.live + counts[OGRDELTA_INSERTED] - counts[OGRDELTA_DELETED]);
    manifest.complete = delta->policy->source.complete;
    manifest.keep_features = delta->policy->store.keep_features;
    manifest.history = delta->policy->store.history;
    OD_GOTO(check_prepared(delta, &manifest, error));
    OD_GOTO(write_ledger(cluster, &manifest, error));
    OD_GOTO(od_manifest_publish(delta->store_path, &manifest, error));
    cluster->committed = true;
    if (run)
        *run = manifest.run > delta->head.last_run ? manifest.run : 0;
cleanup:
    return status == OGRDELTA_OK ? status : blame_rival(delta, status, error);
}
