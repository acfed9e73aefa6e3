/* Carrying out a plan: the target gets the columns that it lacks, and then its rows, which are read back to
 * prove that they arrived. A dry run goes through the same steps, and sends nothing. */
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

/* write.c */

/* The plan has been located, if the target exists. Rows are retired at `time`. */
od_status od_write_plan(od_row_plan *plan, od_target *target, int64_t time, od_apply_outcome *outcome,
                        od_error *error);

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
