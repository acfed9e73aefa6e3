/* The threads of a pass.
 *
 * A probe of a large index waits for memory twice, which takes as long as reading the row. So a thread takes
 * turns among three workers, each with a cursor of its own: while one reads, the CPU fetches what the parked
 * rows of the other two need. */
#include <stdlib.h>

#include "base/progress.h"
#include "diff/worker.h"
#include "os/thread.h"

enum { LANES = 3, LARGE_INDEX = 20000, MOST_THREADS_WITH_LANES = 16 };
enum { ROUNDS_IN_A_STEP = 256, STEPS_IN_A_HOLD = 32 };

typedef struct job {
    od_worker *workers;
    size_t count;
    od_row_visitor *visit;
    bool reports; /* on the caller's thread */
    od_thread thread;
} job;

size_t od_lanes_for(const od_scanner *scanner)
{
    const od_scan_request *request = scanner->request;
    return scanner->settles_at_once && request->head->live > LARGE_INDEX && request->source &&
                   request->threads <= MOST_THREADS_WITH_LANES && od_source_is_quick(request->source)
               ? LANES
               : 1;
}

static od_status blame_row(const od_worker *worker, od_status status, od_error *error)
{
    if (status != OGRDELTA_FAILED)
        return status;
    return od_fail(
        error, "%s: %s",
        od_source_location(worker->scanner->request->source, worker->row.part, worker->row.number).text,
        error->message);
}

/* Settles the worker's last row and reads its next. `*more` is set unless the delivery has ended. */
static od_status take_turn(const job *task, od_worker *worker, bool *more, od_error *error)
{
    if (worker->is_parked)
        OD_TRY(blame_row(worker, od_pass_unpark(worker, error), error));
    /* A source that stalls must not keep a commit waiting. */
    if (worker->scanner->request->remote)
        od_store_release(worker->store);
    OD_TRY(od_cursor_next(worker->cursor, &worker->row, error));
    if (!worker->row.values)
        return OGRDELTA_OK;
    *more = true;
    return blame_row(worker, task->visit(worker, &worker->row, error), error);
}

/* Returns false at the end of the delivery, or after a failure. */
static bool take_step(const job *task)
{
    bool more = true;
    for (int round = 0; more && round < ROUNDS_IN_A_STEP; round++) {
        more = false;
        for (od_worker *worker = task->workers; worker < task->workers + task->count; worker++) {
            const od_worker *next = worker + 1 < task->workers + task->count ? worker + 1 : task->workers;
            if (next->is_parked)
                od_index_prefetch(&worker->scanner->index, next->parked.ticket.key);
            worker->status = take_turn(task, worker, &more, &worker->error);
            if (worker->status != OGRDELTA_OK)
                return false;
        }
    }
    return more;
}

static void *run_job(void *context)
{
    const job *task = context;
    od_worker *first = task->workers;
    const od_scan_request *request = first->scanner->request;
    for (size_t i = 0; i < task->count && first->status == OGRDELTA_OK; i++)
        first->status = od_cursor_open(request->source, &first[i].cursor, &first->error);
    for (uint64_t step = 1;
         first->status == OGRDELTA_OK && !atomic_load(&first->scanner->stop) && take_step(task); step++) {
        for (size_t i = 0; step % STEPS_IN_A_HOLD == 0 && i < task->count; i++)
            od_store_release(first[i].store);
        if (task->reports && request->progress)
            first->status = od_progress(request->progress, request->progress_data,
                                        od_source_progress(request->source), &first->error);
    }
    /* Backwards, as each cursor restores the thread's configuration that it found. */
    for (od_worker *worker = first + task->count; worker-- > first;) {
        if (worker->status != OGRDELTA_OK)
            atomic_store(&worker->scanner->stop, true);
        od_cursor_close(worker->cursor);
        worker->cursor = NULL;
        od_store_release(worker->store);
    }
    return NULL;
}

od_status od_run_pass(od_worker *workers, size_t count, const od_pass *pass, od_row_visitor *visit,
                      od_error *error)
{
    od_source *source = workers->scanner->request->source;
    size_t lanes = workers->scanner->lanes ? workers->scanner->lanes : 1, threads = count / lanes,
           started = 1;
    OD_TRY(od_source_begin(source, pass, error));
    job *jobs = calloc(threads, sizeof *jobs);
    if (!jobs)
        return od_no_memory(error);
    for (size_t i = 0; i < threads; i++)
        jobs[i] = (job){.workers = &workers[i * lanes], .count = lanes, .visit = visit, .reports = i == 0};
    /* A thread that cannot start only leaves more rows to the others. */
    while (started < threads && od_thread_start(&jobs[started].thread, run_job, &jobs[started]))
        started++;
    run_job(jobs);
    for (size_t i = 1; i < started; i++)
        od_thread_join(jobs[i].thread);
    free(jobs);

    const od_worker *failed = NULL;
    for (const od_worker *worker = workers; worker < workers + count; worker++)
        if (worker->status != OGRDELTA_OK && (!failed || worker->row.order < failed->row.order))
            failed = worker;
    if (!failed)
        return od_source_end(source, error);
    *error = failed->error;
    return failed->status;
}
