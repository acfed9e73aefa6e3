/* Carrying out the plans: the targets get the columns that they lack, and then their rows, which are read
 * back to prove that they arrived. A database that is not writable goes through the same steps, and is sent
 * nothing. */
#ifndef OD_APPLY_WRITE_H
#define OD_APPLY_WRITE_H

#include "apply/outcome.h"
#include "apply/plan/plan.h"
#include "apply/target/cast.h"

/* One planned row at a time, as values for the target's columns. */
typedef struct od_target_row {
    od_row_plan *plan;
    od_target *target;
    od_caster caster;

    size_t count;
    const od_field **fields;
    od_mapping *mappings;
    int *sources; /* for each field, its column in the input; -1 for null; below that for a history table's
                     own */
    od_value *values;
    od_table_reader *reader; /* has the row as it was delivered */
} od_target_row;

/* To retire is to set retired_at, or in a history table valid_to. */
typedef enum od_action { OD_DO_DELETE, OD_DO_RETIRE, OD_DO_UPDATE, OD_DO_INSERT, OD_ACTION_COUNT } od_action;

/* The write of one row. */
typedef struct od_task {
    uint32_t row;          /* among the planned rows and then the extra ones */
    uint8_t action, input; /* a removal has no input */
    bool clashes;          /* it was put off for another row's unique value */
} od_task;

/* The writing of one target. It starts with the first five members set. */
typedef struct od_writer {
    od_row_plan *plan; /* located, if the target exists */
    od_target *target;
    od_apply_outcome *outcome;
    int64_t time; /* at which rows are retired */
    bool is_idle; /* the target is only to stay as it is */

    od_target_row row;
    od_statement statement;
    od_buffer tasks;                /* one for each row to write, in the order of the actions */
    size_t counts[OD_ACTION_COUNT]; /* of those */
    size_t done, count;
    bool may_wait;     /* a row that conflicts with another is put off */
    od_buffer put_off; /* tasks */
    size_t clashes;    /* how often a row was put off for a unique value */
    bool has_swapped;  /* od_writer_break_cycles has had its turn */
    uint64_t seed;
    bool crowded; /* a spare value had to be near the real ones */

    bool is_ordered, is_filled; /* it has its place among the writers; its inserts have been tried */
    bool deletes_last;          /* its deletes still wait for other rows to move away */
    bool is_counted;
    uint64_t rows_before;
    od_buffer bystanders; /* see cascades.c */
} od_writer;

/* tables.c */

/* There is a writer for each of the database's targets, in their order. After a failure in one target,
 * `*culprit` is its writer. */
od_status od_write_tables(od_writer *writers, const od_writer **culprit, od_error *error);

/* rows.c */

/* Lists the tasks, and counts them in the outcome. */
od_status od_writer_list(od_writer *writer, od_error *error);

/* NULL for an extra row. */
od_planned_row *od_task_row(const od_writer *writer, const od_task *one);

/* Where the handle of the row that the task changes is kept. */
const char **od_task_handle(const od_writer *writer, const od_task *one);

/* How many of the tasks, from the first on, can share a statement. */
size_t od_tasks_alike(const od_task *tasks, size_t count);

/* An attempt that the database rejects is undone. That is no failure, but `error` keeps the reason. */
od_status od_writer_begin_attempt(od_writer *writer, od_error *error);
od_status od_writer_end_attempt(od_writer *writer, od_status status, od_rejection *rejection,
                                od_error *error);

/* Writes the rows of one action. With `may_wait`, those that conflict with other rows are put off. */
od_status od_writer_write(od_writer *writer, od_action action, bool may_wait, od_error *error);

/* Tries the rows that were put off again, for as long as that helps, and sets `*progress` if any passed.
 * `error` then describes the last of those that are left. */
od_status od_writer_retry(od_writer *writer, bool *progress, od_error *error);

/* swaps.c */

/* As od_writer_retry, after the rows that wait for each other's unique values have given up their own. */
od_status od_writer_break_cycles(od_writer *writer, bool *progress, od_error *error);

/* cascades.c */

/* Before any row is written: notes the live rows that no task is for. */
od_status od_bystanders_note(od_writer *writer, od_error *error);

/* Fails if a foreign key has since deleted one of them, or changed what it refers to. */
od_status od_bystanders_check(od_writer *writer, od_error *error);

/* target_row.c */

od_status od_target_row_init(od_target_row *row, od_error *error);

/* Chooses the columns that rows of that input have a value for: those that `verb` writes, or for OD_SELECT
 * also those that the database fills itself. */
void od_target_row_map(od_target_row *row, od_input_number input, od_verb verb);

/* Fills `values`, or makes the row a misfit. */
od_status od_target_row_cast(od_target_row *row, od_planned_row *planned, od_error *error);

/* A value for a message. */
od_value_text od_field_show(const od_field *field, const od_value *value);

/* misfits.c */

/* Notes a row that the target cannot take, for which `error` has the message. It fails if there are too many.
 */
od_status od_misfit_add(od_row_plan *plan, od_planned_row *row, const char *reason, od_error *error);

/* Fails with a list of them, if there are any. */
od_status od_misfits_check(od_row_plan *plan, od_error *error);

/* read_back.c */

/* Fails unless the target now is what the plan says. */
od_status od_prove_written(od_target_row *row, od_apply_outcome *outcome, od_error *error);

/* Of the rows that are up to date in their hashed columns, finds those that differ in another. */
od_status od_compare_all_columns(od_target_row *row, od_error *error);

/* spare_value.c */

enum { OD_SPARE_ATTEMPTS = 25 };

/* Null, and then a value that no row is likely to have. Later attempts stay closer to `value`, so that the
 * column's checks may pass them. False if this attempt has none. `seed` is any number, and moves on. */
bool od_spare_value(od_caster *caster, const od_field *field, const od_value *value, int attempt,
                    uint64_t *seed, od_value *spare);

/* columns.c */

/* Fails if the table lacks a key column, or is in another CRS. */
od_status od_columns_check(od_row_plan *plan, const od_target *target, od_error *error);

/* Makes the table, or adds the columns that it lacks. */
od_status od_columns_provide(od_row_plan *plan, od_target *target, od_caster *caster,
                             od_apply_outcome *outcome, od_error *error);

/* widen.c */

/* Widens the columns that the plan's values need it of, as far as apply.widen allows. */
od_status od_columns_widen(od_target_row *row, od_apply_outcome *outcome, od_error *error);

/* column_types.c */

/* Chooses, for each column of `wanted`, the type that holds all the values to be written. */
od_status od_columns_choose_types(od_row_plan *plan, od_target *target, od_caster *caster,
                                  const od_schema *wanted, od_field *fields, od_error *error);

#endif
