/* What the last scan left, and the next one starts from. A rollback restores it. */
#ifndef OD_STATE_H
#define OD_STATE_H

#include "canon/definition.h"
#include "crs/crs.h"

typedef struct od_state {
    const char *policy_version;
    od_definition definition;
    od_schema schema;
    const char *where, *sql;
    bool complete;
    od_value date;            /* of the newest {date} file, in milliseconds since 1970, or null */
    const char *mark_column;  /* incremental.column */
    od_value mark;            /* a number, a datetime in UTC, or null */
    int64_t started;          /* when the scan began, in microseconds since 1970 */
    const char *input_digest; /* of the delivery's files and the policy, for skip_if_unchanged; or NULL */
    od_operations operations;
    od_strings undeclared; /* the columns that have been warned of */

    /* Some stored rows may still be as release 1.0 read them, with values that GDAL rounded or cut. */
    bool read_as_gdal;

    od_span conventions; /* the columns' decimal marks and date orders: see tabular/conventions.h */

    bool holds_rows; /* the scan held rows back, so the next one passes none by */

    const char *format; /* see od_source_format; NULL also in a state of format 1 */

    /* The scan's changes of schema, and the run that it started from. While that is the last run, no run has
     * them. */
    od_strings schema_changes;
    int64_t base_run;

    od_strings other_layers; /* those of a dataset's delivery that have been warned of */
    od_strings all_layers;   /* of that delivery, if this is the layer that lists them */
} od_state;

/* The members in order: the definition and the schema each behind a varint length; `complete` and `started`
 * as varints; a count and three texts for each operation; the rest as record values. A state of format 1 ends
 * before `read_as_gdal`, a varint, which then counts as true. `conventions` has a varint length, and
 * `holds_rows` and `base_run` are varints. */
void od_state_put(od_buffer *out, const od_state *state);
bool od_state_get(od_span bytes, od_arena *arena, od_state *state);

/* A layout is the definition and the schema that a version was written with: those two as in a state. */
void od_layout_put(od_buffer *out, const od_definition *definition, const od_schema *schema);
bool od_layout_get(od_reader *reader, od_arena *arena, od_definition *definition, od_schema *schema);

#endif
