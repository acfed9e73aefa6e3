/* Which parts of a delivery this run takes, and what is recorded about their files. */
#ifndef OD_INTAKE_H
#define OD_INTAKE_H

#include "run/delta.h"

/* The delta's arena owns it. */
typedef struct od_intake {
    od_parts parts;  /* none if every file of a series has been taken */
    od_files *files; /* for each part */
    od_provenance provenance;
    od_value date;            /* see od_state */
    const char *input_digest; /* see od_state */
} od_intake;

/* Also fills in what `delta->commit` says about the source. With `everything`, no file of a series counts
 * as taken. */
od_status od_intake_find(ogrdelta_delta *delta, bool everything, od_intake *intake, od_error *error);

/* Fails if a file has changed since od_intake_find, so that its digest is not that of what was read. */
od_status od_intake_confirm(ogrdelta_delta *delta, const od_intake *intake, od_error *error);

/* The provenance of the delivery as it is now. */
od_status od_intake_stamp(const ogrdelta_delta *delta, od_provenance *provenance, od_error *error);

/* lineage.c: the JSON members that a run keeps about its inputs. `intake` is NULL for a rollback. */
const char *od_lineage_of(ogrdelta_delta *delta, const od_intake *intake, const od_operations *operations);

/* column_audit.c */

/* Checks the delivery's columns against the policy, and warns of new undeclared ones. Fills in the run's
 * list of those, and adds them to `warned`. */
od_status od_columns_audit(ogrdelta_delta *delta, const od_source *source, const od_schema *schema,
                           od_strings *warned, od_error *error);

#endif
