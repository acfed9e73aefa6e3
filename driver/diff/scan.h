/* Delivery minus store.
 *
 * Where a key has one row and the delivery is complete, each row is settled as it is read: one probe of the
 * index, and for most rows nothing else. Otherwise a row waits in a second spool until all rows of its key
 * are known. Stored rows that no delivered row claimed are then the deleted ones. */
#ifndef OD_SCAN_H
#define OD_SCAN_H

#include "diff/changes.h"
#include "diff/window.h"
#include "source/source.h"

typedef struct od_scan_request {
    const od_policy *policy;
    od_source *source; /* NULL for a delivery without rows */
    const od_part *parts;
    bool remote; /* a database or a service, where a pass over the keys alone is much cheaper */

    od_store *store; /* NULL if there is none yet */
    const od_head *head;
    const od_layouts *layouts;

    od_window window;
    bool emit_unchanged;
    int threads;
    GDALProgressFunc progress;
    void *progress_data;
} od_scan_request;

/* Starts as {0}, and is freed with od_findings_free after a failure too. */
typedef struct od_findings {
    od_changes changes;
    od_buffer refreshed; /* see od_index_write */
    od_buffer sightings; /* see od_sightings_put */
    uint64_t rows;       /* that the delivery had */
    od_value mark;       /* the highest stamp among them */
    bool shape_known;
    OGRwkbGeometryType shape; /* if known, it holds every delivered geometry among the changes */
} od_findings;

od_status od_scan(const od_scan_request *request, od_findings *findings, od_error *error);
void od_findings_free(od_findings *findings);

#endif
