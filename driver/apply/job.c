/* The order of locks and commits. */
#include "apply/job.h"

#include <cpl_string.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/progress.h"

static void free_job(od_job *job)
{
    od_target_close(job->target);
    od_agenda_free(&job->agenda);
    ogrdelta_close(job->pending);
    ogrdelta_close(job->audit);
    ogrdelta_close(job->settings);
    od_buffer_free(&job->runs);
    od_buffer_free(&job->surplus);
    od_buffer_free(&job->delivered.items);
    od_arena_free(&job->arena);
}

od_status od_job_do(const od_job *start, const char *policy, const char *const *options, od_job_work *work,
                    char ***outcome, od_error *error)
{
    enum { TRIES = 8 };
    od_status status;
    int tries = 0;
    *outcome = NULL;
    for (bool again = true; again;) {
        od_job job = *start;
        status = od_job_read_request(&job, policy, options, error);
        if (status == OGRDELTA_OK)
            status = work(&job, error);
        /* Another try of a rollback would undo another run. */
        again = status == OGRDELTA_CONFLICT && !job.rollback && ++tries < TRIES;
        if (!again)
            *outcome = od_job_outcome(&job);
        free_job(&job);
    }
    return status;
}

static od_status check_base(const od_job *job, const ogrdelta_delta *delta, od_error *error)
{
    const ogrdelta_delta *audit = job->audit;
    /* Until there is a store, each look draws an id of its own. */
    bool unborn = !audit->head.scans && !delta->head.scans && access(audit->store_path, F_OK) != 0;
    if (unborn ||
        (strcmp(audit->head.id, delta->head.id) == 0 && audit->head.last_run == delta->head.last_run))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "another run was committed to %s meanwhile; nothing was changed", audit->store_path);
}

od_status od_job_open(od_job *job, const char *extra, ogrdelta_delta **delta, od_error *error)
{
    bool recalls = extra && !STARTS_WITH(extra, "KINDS=");
    od_strings options = {0};
    for (size_t i = 0; i < job->options.count; i++)
        if (!recalls || !STARTS_WITH_CI(job->options.items[i], "FORCE="))
            od_strings_add(&options, &job->arena, job->options.items[i]);
    if (extra)
        od_strings_add(&options, &job->arena, extra);
    if (!recalls && !job->rollback)
        od_strings_add(&options, &job->arena, "CATCH_UP=YES");
    OD_TRY(od_arena_check(&job->arena, error));
    if (job->rollback && !recalls)
        OD_TRY(ogrdelta_open_rollback(job->policy->path, options.items, delta, error));
    else
        OD_TRY(
            ogrdelta_open(job->policy->path, options.items, job->progress, job->progress_data, delta, error));
    return job->audit && *delta != job->audit ? check_base(job, *delta, error) : OGRDELTA_OK;
}

void od_job_follow(od_job *job, ogrdelta_delta *delta)
{
    const od_layout *layout = od_current_layout(&delta->layouts);
    job->shown = delta;
    job->definition = &layout->definition;
    job->schema = &layout->schema;
}

od_status od_job_scan(od_job *job, const char *extra, od_error *error)
{
    ogrdelta_close(job->pending);
    job->shown = job->pending = NULL;
    OD_TRY(od_job_open(job, extra, &job->pending, error));
    od_job_follow(job, job->pending);
    return OGRDELTA_OK;
}

od_status od_job_replay(od_job *job, od_feed_number feed, const char *option, int64_t run, od_error *error)
{
    ogrdelta_delta *delta = NULL;
    od_status status =
        od_job_open(job, od_arena_printf(&job->arena, "%s=%" PRId64, option, run), &delta, error);
    if (status == OGRDELTA_OK)
        status = od_agenda_feed(&job->agenda, feed, delta, NULL, error);
    ogrdelta_close(delta);
    return status;
}

od_status od_job_enter(od_job *job, od_error *error)
{
    const od_policy *policy = job->policy;
    od_target_request request = {.name = job->target_name,
                                 .table = policy->apply.table,
                                 .table_given = strcmp(policy->apply.table, policy->layer) != 0,
                                 .writable = job->verifies ? job->repair : !job->dry_run,
                                 .batch_size = policy->apply.batch_size};
    OD_TRY(od_target_open(&request, &job->target, error));
    OD_TRY(od_target_begin(job->target, job->progress, job->progress_data, error));
    job->time = od_now();
    OD_TRY(od_job_open(job, "AUDIT=YES", &job->audit, error));
    if (job->pending)
        OD_TRY(check_base(job, job->pending, error));
    job->agenda.head = &job->audit->head;
    job->until = od_head_has_runs(&job->audit->head) ? job->audit->head.last_run : 0;
    OD_TRY(od_history_read_runs(job, error));
    return od_ledger_read(job, error);
}

od_status od_job_pulse(const od_job *job, size_t done, size_t count, od_error *error)
{
    enum { EVERY = 4096 };
    if (done % EVERY)
        return OGRDELTA_OK;
    return od_progress(job->progress, job->progress_data, done < count ? (double)done / (double)count : 0,
                       error);
}

/* Whether the store that is there now is the one that the pending delta began. */
static od_status check_new_store(od_job *job, od_error *error)
{
    ogrdelta_close(job->audit);
    job->audit = NULL;
    job->agenda.head = &job->pending->head;
    OD_TRY(od_job_open(job, "AUDIT=YES", &job->audit, error));
    return check_base(job, job->pending, error);
}

/* The ledger must never name a store that is not on disk, nor run ahead of one that cannot follow. */
static od_status ready_store(od_job *job, bool *made, od_error *error)
{
    const char *path = job->pending->store_path;
    if (access(path, F_OK) != 0 && job->pending->makes_store) {
        OD_TRY(od_store_create(path, &job->pending->head, error));
        OD_TRY(check_new_store(job, error));
        *made = true;
    }
    const char *folder =
        od_arena_copy(&job->arena, (od_span){(const uint8_t *)path, strrchr(path, '/') - path + 1});
    if (access(path, W_OK) != 0 || access(folder, W_OK) != 0)
        return od_fail(error, "cannot write the store %s: %s", path, strerror(errno));
    return OGRDELTA_OK;
}

static od_status commit_target(od_job *job, od_error *error)
{
    od_status status;
    od_target *target = job->target;
    bool made = false;
    OD_GOTO(od_progress(job->progress, job->progress_data, 1, error));
    if (od_job_has_changes(job) || (job->pending && job->pending->makes_store))
        OD_GOTO(ready_store(job, &made, error));
    status = target->backend->commit(target, error);
    if (target->in_doubt)
        return od_fail(
            error, "%s. The target may hold the delta or not; the next apply finds out, and finishes the job",
            error->message);
cleanup:
    if (status != OGRDELTA_OK && made)
        unlink(job->pending->store_path);
    return status;
}

od_status od_job_commit(od_job *job, od_error *error)
{
    if (job->dry_run)
        return OGRDELTA_OK;
    if (job->changed)
        OD_TRY(commit_target(job, error));
    od_status status = job->pending ? od_delta_commit(job->pending, job->run, &job->run, error) : OGRDELTA_OK;
    job->committed = status == OGRDELTA_OK;
    if (status == OGRDELTA_OK || !od_job_has_changes(job))
        return status;
    return od_fail_as(error, status, "%s. The target holds the delta, but the store does not; %s",
                      error->message,
                      status == OGRDELTA_CONFLICT ? "the next apply squares the two"
                                                  : "run the same command again to finish the job");
}
