/* The steps of od_tracker_scan before and after the comparing, for a cluster, which compares elsewhere, and
 * for a dataset. */
#ifndef OD_PENDING_H
#define OD_PENDING_H

#include "diff/guards.h"
#include "tracker/builder.h"

/* Starts as {.tracker = ..., .options = ...}. The caller closes `source` and frees `changeset`, after a
 * failure too. */
typedef struct od_pending {
    od_tracker *tracker;
    const od_scan_options *options;
    GDALProgressFunc progress; /* of comparing; may be NULL */
    void *progress_data;
    bool as_gdal; /* see od_source_request */
    od_changeset *changeset;

    /* For one of `layers`. */
    const od_intake *delivery; /* listed and digested. The caller confirms it */
    bool audits_layers;        /* it is the first to read that delivery */

    od_intake intake;
    od_source *source;      /* NULL if there is nothing to read */
    od_state state;         /* the one to commit */
    const char *undeclared; /* the columns that the policy does not name, with commas */
    bool skipped;           /* the delivery is known to hold nothing new */
    bool new_rules;         /* the policy has other rules for the hash or other tolerances */
    bool rehash;
    od_window window;
} od_pending;

/* Without what concerns the shared source, if the layer has its own. */
od_scan_options od_scan_options_for(const od_policy *policy, const od_scan_options *options);

/* Finds and opens the delivery, and works out the definition and the layouts. */
od_status od_pending_begin(od_pending *run, od_error *error);

/* The rest of a scan: compares the source with the store, and calls od_pending_end. */
od_status od_pending_compare(od_pending *run, od_error *error);

/* With the changeset's findings filled in: runs the guards, and makes the commit ready. */
od_status od_pending_end(od_pending *run, od_error *error);

/* age.c: gives the run its effective time and its delivery's mark. It objects to a time before the last
 * run's, and warns of the delivery of an earlier run. */
od_status od_pending_date(const od_pending *pending, od_run *run, od_objections *objections, od_error *error);

/* column_audit.c: gives the source those of source.optional_columns that it lacks, with their stored types.
 */
od_status od_columns_complete(od_pending *run, od_error *error);

/* column_audit.c: checks the delivery's columns against the policy, and warns of new undeclared ones. */
od_status od_columns_audit(od_pending *run, od_error *error);

/* layer_audit.c: warns of the delivery's layers that the policy lacks, unless it has done so before. */
od_status od_layers_audit(od_pending *run, const od_source_request *request, od_error *error);

#endif
