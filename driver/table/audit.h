/* The audit layers, which are all derived from a store's runs and versions. */
#ifndef OD_AUDIT_H
#define OD_AUDIT_H

#include "store/sidecar.h"
#include "table/table.h"

enum { OD_AUDIT_EVENTS, OD_AUDIT_RUNS, OD_AUDIT_HASHES, OD_AUDIT_LINKS /* with `match` */, OD_AUDIT_COUNT };
extern const char *const od_audit_names[OD_AUDIT_COUNT];

typedef struct od_audit_request {
    int which;
    od_sidecar *const *layers; /* paused */
    size_t layer_count;
    bool paired; /* adds `delta_seq` */
    bool detail;
} od_audit_request;

/* The table as of the layers' heads. Runs have their totals; hashes and links of a dataset name their layer.
 * The caller frees it. */
od_status od_audit_new(const od_audit_request *request, ogrdelta_table **table, od_error *error);

#endif
