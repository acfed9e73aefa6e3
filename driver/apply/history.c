/* The store's runs, events and hashes, as its audit tables show them. */
#include "apply/job.h"

const od_value *od_history_value(const od_table_reader *row, const char *name)
{
    const od_schema *schema = &row->table->schema;
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return &row->values[i];
    return od_cell_at(NULL, -1);
}

od_status od_history_visit(od_job *job, int which, od_history_visitor *visit, od_error *error)
{
    od_status status;
    ogrdelta_table *table = NULL;
    od_table_reader reader = {0};
    OD_GOTO(ogrdelta_table_get(job->audit, od_audit_names[which], &table, error));
    OD_GOTO(od_table_reader_open(table, &reader, error));
    for (size_t row = 0; row < table->count; row++) {
        OD_GOTO(od_table_read(&reader, row, error));
        OD_GOTO(visit(job, &reader, row, error));
    }
cleanup:
    od_table_reader_close(&reader);
    return status;
}

static od_status add_run(od_job *job, const od_table_reader *row, size_t number, od_error *error)
{
    od_known_run run = {.number = od_history_value(row, "run_id")->integer,
                        .delta_id = od_arena_copy(&job->arena, od_history_value(row, "delta_id")->bytes)};
    (void)number;
    for (od_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
        run.counts[kind] = od_history_value(row, ogrdelta_kind_name(kind))->integer;
    if (run.number > job->audit->head.reset_run)
        od_put(&job->runs, &run, sizeof run);
    OD_TRY(od_arena_check(&job->arena, error));
    return od_buffer_check(&job->runs, error);
}

od_status od_history_read_runs(od_job *job, od_error *error)
{
    return job->until ? od_history_visit(job, OD_AUDIT_RUNS, add_run, error) : OGRDELTA_OK;
}

bool od_history_is_due(const od_job *job, const od_table_reader *event)
{
    int64_t run = od_history_value(event, "run_id")->integer;
    return run > job->standing.run && run > job->audit->head.reset_run && run <= job->until;
}
