/* Rows that wait for each other's unique values. Those that are still to be updated or deleted give theirs up
 * for a spare one, so that the others can go ahead. */
#include "apply/write/write.h"
#include "base/min_max.h"

enum { MOST_AT_ONCE = 1000, ATTEMPTS_AT_ONCE = 4, ROUNDS_IN_VAIN = 3 };

/* One of the mapped columns. */
typedef struct release {
    od_writer *writer;
    size_t column;
    const od_task *model; /* whose value stands in for that of a row that is to be deleted */
} release;

/* Clears `*all` if this attempt has no spare value for some row. */
static od_status send_spares(const release *what, const od_task *tasks, size_t count, int attempt,
                             const char **moved, bool *all, od_error *error)
{
    od_writer *writer = what->writer;
    od_target_row *row = &writer->row;
    od_database *db = writer->target->db;
    writer->statement = (od_statement){OD_UPDATE, writer->target, &row->fields[what->column], 1, moved};
    OD_TRY(db->backend->start_rows(db, &writer->statement, error));
    for (const od_task *one = tasks; *all && one < tasks + count; one++) {
        od_value spare;
        OD_TRY(od_request_progress(writer->plan->request, writer->done++, writer->count, error));
        OD_TRY(od_target_row_cast(row, od_task_row(writer, one->action == OD_DO_UPDATE ? one : what->model),
                                  error));
        *all = od_spare_value(&row->caster, row->fields[what->column], &row->values[what->column], attempt,
                              &writer->seed, &spare);
        if (*all)
            OD_TRY(db->backend->put_row(db, *od_task_handle(writer, one), &spare, error));
    }
    return db->backend->end_rows(db, error);
}

/* As far as the table lets them: all at once, or else one by one. */
// NOLINTNEXTLINE(misc-no-recursion): only once, for a single row
static od_status give_up(const release *what, const od_task *tasks, size_t count, od_error *error)
{
    od_writer *writer = what->writer;
    const char *name = writer->row.fields[what->column]->name;
    /* A foreign key would follow the row to a null, and never come back. */
    int first = od_strings_find_name(&writer->target->referenced, name) >= 0;
    const char **moved = od_arena_alloc(&writer->plan->arena, count, sizeof *moved);
    if (!moved)
        return od_no_memory(error);
    for (int attempt = first; attempt < (count > 1 ? ATTEMPTS_AT_ONCE : OD_SPARE_ATTEMPTS); attempt++) {
        od_rejection rejection;
        bool all = true;
        memset((void *)moved, 0, count * sizeof *moved);
        OD_TRY(od_writer_begin_attempt(writer, error));
        OD_TRY(od_writer_end_attempt(writer, send_spares(what, tasks, count, attempt, moved, &all, error),
                                     &rejection, error));
        writer->crowded |= attempt > 2;
        for (size_t i = 0; !rejection && i < count; i++)
            if (moved[i])
                *od_task_handle(writer, &tasks[i]) = moved[i];
        if (all && !rejection)
            return OGRDELTA_OK;
    }
    for (size_t i = 0; count > 1 && i < count; i++)
        OD_TRY(give_up(what, &tasks[i], 1, error));
    return OGRDELTA_OK;
}

/* Tasks that are alike. */
static od_status give_up_all(od_writer *writer, const od_task *tasks, size_t count, const od_task *model,
                             od_error *error)
{
    od_target_row *row = &writer->row;
    bool go = tasks->action == OD_DO_DELETE;
    od_target_row_map(row, go ? model->input : tasks->input, OD_UPDATE);
    for (size_t i = 0; i < row->count; i++) {
        /* Rows that refer to one that goes must not follow it. */
        if (!row->fields[i]->is_unique || row->mappings[i].key || row->sources[i] < 0 ||
            (go && od_strings_find_name(&row->target->referenced, row->fields[i]->name) >= 0))
            continue;
        for (size_t done = 0; done < count; done += MOST_AT_ONCE)
            OD_TRY(give_up(&(release){writer, i, model}, tasks + done, OD_MIN(count - done, MOST_AT_ONCE),
                           error));
    }
    return OGRDELTA_OK;
}

static od_status free_unique_values(od_writer *writer, const od_task *model, od_error *error)
{
    const od_task *tasks = OD_ITEMS(&writer->put_off, od_task);
    size_t count = OD_ITEM_COUNT(&writer->put_off, od_task);
    if (writer->deletes_last && writer->counts[OD_DO_DELETE])
        OD_TRY(give_up_all(writer, OD_ITEMS(&writer->tasks, od_task), writer->counts[OD_DO_DELETE], model,
                           error));
    for (size_t first = 0, alike = 0; first < count; first += alike) {
        alike = od_tasks_alike(tasks + first, count - first);
        if (tasks[first].action == OD_DO_UPDATE || tasks[first].action == OD_DO_DELETE)
            OD_TRY(give_up_all(writer, tasks + first, alike, model, error));
    }
    return OGRDELTA_OK;
}

static const od_task *find_clash(const od_writer *writer)
{
    const od_task *tasks = OD_ITEMS(&writer->put_off, od_task);
    for (size_t i = 0; i < OD_ITEM_COUNT(&writer->put_off, od_task); i++)
        if (tasks[i].clashes && tasks[i].action >= OD_DO_UPDATE && !od_task_row(writer, &tasks[i])->is_misfit)
            return &tasks[i];
    return NULL;
}

/* A spare value may be just the one that another row needs, so it can take several rounds. */
od_status od_writer_break_cycles(od_writer *writer, bool *progress, od_error *error)
{
    for (int in_vain = 0; writer->put_off.size && in_vain < ROUNDS_IN_VAIN;) {
        size_t before = writer->put_off.size;
        const od_task *clash = find_clash(writer);
        if (clash)
            OD_TRY(free_unique_values(writer, clash, error));
        writer->has_swapped = true;
        OD_TRY(od_writer_retry(writer, progress, error));
        in_vain = writer->put_off.size < before ? 0 : in_vain + 1;
        if (!writer->crowded)
            break;
    }
    return OGRDELTA_OK;
}
