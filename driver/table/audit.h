/* The audit layers, which are all derived from a store's runs and versions. */
#ifndef OD_AUDIT_H
#define OD_AUDIT_H

#include "store/sidecar.h"
#include "table/table.h"

enum { OD_AUDIT_EVENTS, OD_AUDIT_RUNS, OD_AUDIT_HASHES, OD_AUDIT_LINKS /* with `match` */, OD_AUDIT_COUNT };
extern const char *const od_audit_names[OD_AUDIT_COUNT];

/* The table as of the sidecar's head. `paired` adds `delta_seq`. The caller frees it. */
od_status od_audit_new(int which, bool paired, bool detail, const od_sidecar *sidecar, ogrdelta_table **table,
                       od_error *error);

#endif
