/* Carrying out a plan: the target gets the columns that it lacks, and then its rows. A dry run goes through
 * the same steps, and sends nothing. */
#ifndef OD_APPLY_WRITE_H
#define OD_APPLY_WRITE_H

#include "apply/plan/plan.h"
#include "apply/target/cast.h"

/* write.c */

/* The plan has been located, if the target exists. Rows are retired at `time`. */
od_status od_write_plan(od_row_plan *plan, od_target *target, int64_t time, od_apply_outcome *outcome,
                        od_error *error);

/* columns.c */

/* Fails if the table lacks a key column, or is in another CRS. */
od_status od_columns_check(od_row_plan *plan, const od_target *target, od_error *error);

/* Makes the table, or adds the columns that it lacks. */
od_status od_columns_provide(od_row_plan *plan, od_target *target, od_caster *caster,
                             od_apply_outcome *outcome, od_error *error);

/* column_types.c */

/* Chooses, for each column of `wanted`, the type that holds all the values to be written. */
od_status od_columns_choose_types(od_row_plan *plan, od_target *target, od_caster *caster,
                                  const od_schema *wanted, od_field *fields, od_error *error);

#endif
