#include "apply/sync.h"

#include <errno.h>

#include "apply/write/write.h"
#include "base/min_max.h"
#include "base/progress.h"
#include "os/file.h"

static od_status take_policy(od_job *job, od_error *error)
{
    return od_request_take_policy(&job->request, job->tracker->policy, job->tracker->store_path,
                                  &job->sync->arena, error);
}

static od_status start(od_sync *sync, const char *policy, const char *const *options, od_error *error)
{
    od_apply_request *request = &sync->request;
    OD_TRY(od_request_read_options(request, options, &sync->arena, error));
    OD_TRY(
        od_dataset_new(policy, request->options.policy_text, request->options.store, &sync->dataset, error));
    sync->jobs = od_arena_alloc(&sync->arena, sync->dataset->tracked, sizeof *sync->jobs);
    if (!sync->jobs)
        return od_no_memory(error);
    for (; sync->count < sync->dataset->tracked; sync->count++) {
        od_job *job = &sync->jobs[sync->count];
        *job = (od_job){.sync = sync, .request = *request, .tracker = sync->dataset->trackers[sync->count]};
        job->request.policy = job->tracker->policy;
        job->plan = (od_row_plan){.request = &job->request, .head = &job->tracker->store.head};
        job->tracker->progress = request->progress;
        job->tracker->progress_data = request->progress_data;
    }
    OD_TRY(od_sync_each(sync, take_policy, error));
    request->database = sync->jobs->request.database;
    return OGRDELTA_OK;
}

static void close_target(od_sync *sync)
{
    od_database_close(sync->db);
    sync->db = NULL;
    sync->warning = NULL;
    for (size_t i = 0; i < sync->count; i++) {
        od_job_clear(&sync->jobs[i]);
        sync->jobs[i].outcome = (od_apply_outcome){.arena = sync->jobs[i].outcome.arena};
    }
}

static void free_sync(od_sync *sync)
{
    close_target(sync);
    for (size_t i = 0; i < sync->count; i++)
        od_arena_free(&sync->jobs[i].outcome.arena);
    od_dataset_free(sync->dataset);
    od_arena_free(&sync->arena);
}

static char **list_outcome(od_sync *sync)
{
    od_layer_outcome *layers = od_arena_alloc(&sync->arena, sync->count + 1, sizeof *layers);
    size_t count = 0;
    for (od_job *job = sync->jobs; layers && sync->count && job < sync->jobs + sync->count; job++)
        if (!job->is_left_out)
            layers[count++] = (od_layer_outcome){&job->outcome, &job->request};
    return count ? od_outcome_items(sync->dataset, layers, count, sync->warning) : NULL;
}

od_status od_sync_do(od_apply_request request, const char *policy, const char *const *options,
                     od_sync_work *work, char ***outcome, od_error *error)
{
    enum { TRIES = 8 };
    od_error unwanted; /* messages are built from one another */
    error = error ? error : &unwanted;
    for (int tries = 1;; tries++) {
        od_sync sync = {.request = request};
        od_status status = start(&sync, policy, options, error);
        if (status == OGRDELTA_OK)
            status = work(&sync, error);
        /* Another try of a rollback would undo another run, and a DELTA_ID names one delta. */
        bool again = status == OGRDELTA_CONFLICT && !sync.request.rollback &&
                     !sync.request.options.delta_id && tries < TRIES;
        *outcome = again ? NULL : list_outcome(&sync);
        free_sync(&sync);
        if (!again)
            return status;
    }
}

od_status od_sync_each(od_sync *sync, od_job_step *step, od_error *error)
{
    for (od_job *job = sync->jobs; job < sync->jobs + sync->count; job++)
        if (!job->is_left_out)
            OD_TRY(od_dataset_blame(job->tracker, step(job, error), error));
    return OGRDELTA_OK;
}

static od_status check_target(od_job *job, od_error *error)
{
    od_arena scratch = {0};
    od_status status = od_request_check_target(&job->request, &scratch, error);
    od_arena_free(&scratch);
    return status;
}

od_status od_sync_check_target(od_sync *sync, od_error *error)
{
    return od_sync_each(sync, check_target, error);
}

od_status od_sync_read_store(od_sync *sync, od_error *error)
{
    od_dataset *dataset = sync->dataset;
    if (sync->knows_store)
        return od_tracker_check_store(dataset->lead, error);
    sync->knows_store = true;
    OD_TRY(od_dataset_read_store(dataset, error));
    OD_TRY(od_dataset_narrow(dataset, &sync->request.options.layers, error));
    for (size_t i = 0; dataset->left_out && i < dataset->count; i++) {
        if (i < sync->count)
            sync->jobs[i].is_left_out = dataset->left_out[i];
        else if (!dataset->left_out[i])
            return od_fail_as(error, OGRDELTA_USAGE, "LAYER: %s is no longer in %s, so it has no table",
                              dataset->trackers[i]->policy->layer, dataset->policy->path);
    }
    return OGRDELTA_OK;
}

void od_sync_drop_pending(od_sync *sync)
{
    for (size_t i = 0; i < sync->count; i++) {
        od_job *job = &sync->jobs[i];
        od_plan_clear(&job->plan);
        od_changeset_free(sync->dataset->changesets[i]);
        sync->dataset->changesets[i] = job->inputs[OD_INPUT_PENDING] = NULL;
        job->outcome.metadata = job->outcome.delta_warnings = (od_strings){0};
    }
    sync->makes_run = false;
}

static od_status follow_pending(od_job *job, od_error *error)
{
    od_sync *sync = job->sync;
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING] = sync->dataset->changesets[job - sync->jobs];
    if (!pending)
        return OGRDELTA_OK;
    sync->makes_run |= od_changeset_makes_run(pending);
    return od_job_follow(job, OD_INPUT_PENDING, error);
}

/* A layer that is new in the policy has nothing to catch up with. */
static od_status expect_nothing(od_job *job, od_error *error)
{
    od_changeset **pending = &job->sync->dataset->changesets[job - job->sync->jobs];
    return od_head_has_runs(job->plan.head)
               ? od_tracker_replay(job->tracker, (od_replay){.kind = OD_REPLAY_NOTHING}, pending, error)
               : OGRDELTA_OK;
}

od_status od_sync_scan(od_sync *sync, od_error *error)
{
    od_dataset *dataset = sync->dataset;
    od_scan_options options = sync->request.options.scan;
    options.unchanged |= sync->wants_all_rows;
    options.catch_up = true;
    od_sync_drop_pending(sync);
    if (sync->request.rollback) {
        OD_TRY(od_tracker_need_store(dataset->lead, error));
        OD_TRY(od_dataset_replay(dataset, (od_replay){.kind = OD_REPLAY_UNDO}, error));
    } else if (sync->request.catch_up) {
        OD_TRY(od_sync_each(sync, expect_nothing, error));
        OD_TRY(od_dataset_unite(dataset, error));
    } else {
        OD_TRY(od_dataset_scan(dataset, &options, error));
    }
    OD_TRY(od_dataset_check(dataset, error));
    OD_TRY(od_dataset_expect(dataset, sync->request.options.delta_id, error));
    return od_sync_each(sync, follow_pending, error);
}

od_status od_sync_start_over(od_sync *sync, od_error *error)
{
    close_target(sync);
    sync->makes_run = false;
    return od_sync_each(sync, follow_pending, error);
}

/* Names that differ only in their letter case would find the same table, unless both exist. */
static od_status check_table_is_own(od_job *job, od_error *error)
{
    const od_target *own = job->target;
    for (const od_job *other = job->sync->jobs; other < job->sync->jobs + job->sync->count; other++) {
        const char *sql = other->target->sql;
        if (other != job &&
            (own->exists && other->target->exists ? strcmp(own->sql, sql) == 0 : EQUAL(own->sql, sql)))
            return od_fail_as(error, OGRDELTA_USAGE,
                              "the layer %s would have the same table, %s. Give one of the two another "
                              "apply.table in %s",
                              other->request.policy->layer, own->name, job->request.policy->path);
    }
    return OGRDELTA_OK;
}

/* A layer that is left out has its table all the same, as a write to another may cascade to it. */
static od_status open_tables(od_sync *sync, od_error *error)
{
    const od_apply_request *request = &sync->request;
    OD_TRY(
        od_database_open(request->database, od_request_writes(request) || sync->rehearses, &sync->db, error));
    od_database *db = sync->db;
    db->rehearses = sync->rehearses;
    db->defers = sync->defers;
    db->targets = od_arena_alloc(&db->arena, sync->count, sizeof *db->targets);
    if (!db->targets)
        return od_no_memory(error);
    for (; db->target_count < sync->count; db->target_count++) {
        od_job *job = &sync->jobs[db->target_count];
        job->target = &db->targets[db->target_count];
        OD_TRY(od_dataset_blame(job->tracker, od_job_find_table(job, error), error));
    }
    OD_TRY(od_database_lock(db, request->progress, request->progress_data, error));
    OD_TRY(db->backend->begin(db, error));
    for (od_job *job = sync->jobs; job < sync->jobs + sync->count; job++)
        OD_TRY(od_dataset_blame(job->tracker, od_job_describe_table(job, error), error));
    OD_TRY(od_sync_each(sync, check_table_is_own, error));
    return od_targets_link(db, error);
}

/* Only the database can tell whether the rows of several tables go together. */
static bool should_rehearse(od_sync *sync)
{
    bool exists = false, linked = false, read_only = false;
    for (const od_target *target = sync->db->targets; target < sync->db->targets + sync->count; target++) {
        exists |= target->exists;
        linked |= target->foreign_key_count || target->referenced.count;
        read_only |= target->is_read_only;
    }
    if (!linked && !(exists && od_dataset_has_layers(sync->dataset)))
        return false;
    if (read_only)
        sync->warning =
            "the target cannot be written from here, so this dry run has not tried its constraints";
    else if (linked && sync->dataset->left_out)
        sync->warning = "foreign keys may need the other layers, so this dry run has not tried the target's "
                        "constraints. It does so without -layer";
    return !sync->warning;
}

od_status od_sync_open(od_sync *sync, od_error *error)
{
    od_dataset *dataset = sync->dataset;
    bool keeps_history = false;
    OD_TRY(open_tables(sync, error));
    OD_TRY(od_sync_read_store(sync, error));
    if (sync->request.dry_run && !sync->rehearses && should_rehearse(sync)) {
        sync->rehearses = true;
        OD_TRY(od_sync_start_over(sync, error));
        OD_TRY(open_tables(sync, error));
        OD_TRY(od_sync_read_store(sync, error));
    }
    OD_TRY(od_sync_each(sync, od_job_read_ledger, error));
    sync->time = od_now();
    sync->next_run = dataset->lead->store.head.last_run + 1;
    for (const od_job *job = sync->jobs; job < sync->jobs + sync->count; job++) {
        sync->next_run = OD_MAX(sync->next_run, job->ledger.highest_run + 1);
        keeps_history |= job->target->keeps_history;
    }
    /* Such a table is given the run's time before the store is. */
    for (size_t i = 0; keeps_history && i < dataset->count; i++)
        dataset->trackers[i]->commit_time = sync->time;
    return OGRDELTA_OK;
}

od_status od_sync_write(od_sync *sync, od_job_step *located, od_error *error)
{
    const od_writer *culprit = NULL;
    od_writer *writers = od_arena_alloc(&sync->db->arena, sync->count, sizeof *writers);
    if (!writers)
        return od_no_memory(error);
    for (size_t i = 0; i < sync->count; i++) {
        od_job *job = &sync->jobs[i];
        writers[i] = (od_writer){.plan = &job->plan,
                                 .target = job->target,
                                 .outcome = &job->outcome,
                                 .time = sync->time,
                                 .is_idle = !job->is_planned};
        if (od_plan_size(&job->plan) || od_plan_has_scope(&job->plan))
            OD_TRY(od_database_exclude_writers(sync->db, error));
    }
    OD_TRY(od_sync_each(sync, od_job_locate, error));
    if (located)
        OD_TRY(od_sync_each(sync, located, error));
    OD_TRY(od_sync_each(sync, od_job_check_gaps, error));
    od_status status = od_write_tables(writers, &culprit, error);
    OD_TRY(culprit ? od_dataset_blame(sync->jobs[culprit - writers].tracker, status, error) : status);
    return od_sync_each(sync, od_job_write_ledger, error);
}

bool od_sync_turns_to_deferring(od_sync *sync)
{
    if (!sync->db || !sync->db->may_defer || !sync->db->key_waits)
        return false;
    return sync->defers = true;
}

static bool has_pending(const od_sync *sync)
{
    for (size_t i = 0; i < sync->count; i++)
        if (sync->jobs[i].inputs[OD_INPUT_PENDING])
            return true;
    return false;
}

/* The ledger must never name a store that is not on disk, nor run ahead of one that cannot follow. */
static od_status ready_store(od_sync *sync, bool *made, od_error *error)
{
    const od_tracker *lead = sync->dataset->lead;
    const char *path = lead->store_path;
    if (!od_path_exists(path) && od_tracker_makes_store(lead)) {
        OD_TRY(od_store_create(path, &lead->store.head, error));
        OD_TRY(od_tracker_check_store(lead, error));
        *made = true;
    }
    const char *folder = od_arena_printf(&sync->arena, "%.*s", (int)(strrchr(path, '/') - path + 1), path);
    if (!od_path_is_writable(path) || !od_path_is_writable(folder))
        return od_fail(error, "cannot write the store %s: %s", path, strerror(errno));
    return OGRDELTA_OK;
}

static od_status commit_target(od_sync *sync, od_error *error)
{
    od_status status;
    const od_tracker *lead = sync->dataset->lead;
    od_database *db = sync->db;
    bool made = false;

    OD_GOTO(od_progress(sync->request.progress, sync->request.progress_data, 1, error));
    if (sync->makes_run || (has_pending(sync) && od_tracker_makes_store(lead)))
        OD_GOTO(ready_store(sync, &made, error));
    status = db->backend->commit(db, error);
    if (db->in_doubt)
        return od_fail(
            error, "%s. The target may hold the delta or not; the next apply finds out, and finishes the job",
            error->message);
cleanup:
    if (status != OGRDELTA_OK && made)
        od_path_remove(lead->store_path);
    return status;
}

od_status od_sync_commit(od_sync *sync, od_error *error)
{
    int64_t run = sync->makes_run ? sync->next_run : 0;
    bool pending = has_pending(sync);
    if (sync->request.dry_run)
        return OGRDELTA_OK;
    if (sync->db->changed)
        OD_TRY(commit_target(sync, error));
    od_status status = pending ? od_dataset_commit(sync->dataset, &run, error) : OGRDELTA_OK;
    for (size_t i = 0; status == OGRDELTA_OK && i < sync->count; i++) {
        od_apply_outcome *outcome = &sync->jobs[i].outcome;
        outcome->committed = true;
        outcome->run = run;
        outcome->made_store = pending && od_tracker_makes_store(sync->dataset->lead);
    }
    if (status == OGRDELTA_OK || !sync->makes_run)
        return status;
    return od_fail_as(error, status, "%s. The target holds the delta, but the store does not; %s",
                      error->message,
                      status == OGRDELTA_CONFLICT ? "the next apply squares the two"
                                                  : "run the same command again to finish the job");
}
