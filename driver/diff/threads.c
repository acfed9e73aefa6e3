/* The threads of a pass. Each has one worker and one cursor; the first is the caller's own. */
#include "base/progress.h"
#include "diff/worker.h"

enum { ROWS_BETWEEN_REPORTS = 256, ROWS_IN_A_STORE_LOCK = 8192 };

static od_status visit_batches(od_worker *worker, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    const od_scan_request *request = scanner->request;
    for (size_t unreported = 0, locked = 0; !atomic_load(&scanner->stop);) {
        /* Neither a long pass nor a source that stalls must keep a commit waiting. */
        if (request->remote || locked >= ROWS_IN_A_STORE_LOCK) {
            od_store_release(worker->store);
            locked = 0;
        }
        od_batch batch;
        OD_TRY(od_cursor_next(worker->cursor, &batch, error));
        if (!batch.count)
            break;
        od_status status = scanner->visit(worker, batch, error);
        if (status == OGRDELTA_FAILED)
            return od_fail(error, "%s: %s",
                           od_source_location(request->source, worker->row.part, worker->row.number).text,
                           error->message);
        OD_TRY(status);
        locked += batch.count;
        unreported += batch.count;
        if (worker->reports && unreported >= ROWS_BETWEEN_REPORTS) {
            OD_TRY(od_progress(request->progress, request->progress_data, od_source_progress(request->source),
                               error));
            unreported = 0;
        }
    }
    return OGRDELTA_OK;
}

static od_status read_source(od_worker *worker, void *context, od_error *error)
{
    od_status status = od_cursor_open(context, &worker->cursor, error);
    if (status == OGRDELTA_OK)
        status = visit_batches(worker, error);
    od_cursor_close(worker->cursor);
    worker->cursor = NULL;
    return status;
}

static void *run_worker(void *context)
{
    od_worker *worker = context;
    worker->status = worker->task(worker, worker->task_context, &worker->error);
    if (worker->status != OGRDELTA_OK)
        atomic_store(&worker->scanner->stop, true);
    od_store_release(worker->store);
    return NULL;
}

od_status od_run_workers(od_worker *workers, size_t count, od_worker_task *task, void *context,
                         od_error *error)
{
    size_t started = 1;
    for (size_t i = 0; i < count; i++) {
        workers[i].task = task;
        workers[i].task_context = context;
    }
    workers->reports = true;
    /* A thread that cannot start only leaves more rows to the others. */
    while (started < count && od_thread_start(&workers[started].thread, run_worker, &workers[started]))
        started++;
    run_worker(workers);
    for (size_t i = 1; i < started; i++)
        od_thread_join(workers[i].thread);

    const od_worker *failed = NULL;
    for (const od_worker *worker = workers; worker < workers + count; worker++)
        if (worker->status != OGRDELTA_OK && (!failed || worker->row.order < failed->row.order))
            failed = worker;
    if (!failed)
        return OGRDELTA_OK;
    *error = failed->error;
    return failed->status;
}

od_status od_run_pass(od_worker *workers, size_t count, const od_pass *pass, od_batch_visitor *visit,
                      od_error *error)
{
    od_source *source = workers->scanner->request->source;
    OD_TRY(od_source_begin(source, pass, error));
    workers->scanner->visit = visit;
    OD_TRY(od_run_workers(workers, count, read_source, source, error));
    return od_source_end(source, error);
}
