/* What the tasks and the shards tell the leader. A task's receipt travels in its batch for shard 0, so it is
 * always that of the rows that were classified. */
#ifndef OD_REPORT_H
#define OD_REPORT_H

#include "diff/causes.h"
#include "diff/scan.h"

/* Appends a receipt: the part, how many rows were taken from it, and GDAL's warnings. */
void od_receipt_put(od_buffer *out, uint64_t part, int64_t rows, const od_strings *warnings);

/* A shard's tally and causes, with one change of each kind for an explanation to quote. */
od_status od_report_put(od_buffer *out, const od_findings *findings, const od_causes *causes,
                        uint64_t shuffled, od_span receipts, od_error *error);

/* The reports so far, added up. All that it points to is the caller's. */
typedef struct od_totals {
    od_arena *arena;
    od_findings *findings; /* its changes are only the quoted ones */
    od_causes *causes;     /* with room for `slots` */
    size_t slots;
    od_strings *warnings;
    int64_t *taken; /* for each of `parts` */
    size_t parts;

    uint64_t shuffled, receipts;
    unsigned quoted; /* a bit for each kind */
} od_totals;

od_status od_totals_add(od_totals *totals, od_reader *report, od_error *error);

#endif
