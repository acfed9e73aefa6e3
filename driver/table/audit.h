/* The audit layers, which are all derived from a store's runs and versions. */
#ifndef OD_AUDIT_H
#define OD_AUDIT_H

#include "table/table.h"

enum { OD_AUDIT_EVENTS, OD_AUDIT_RUNS, OD_AUDIT_HASHES, OD_AUDIT_COUNT };
extern const char *const od_audit_names[OD_AUDIT_COUNT];

/* The table as of `head`, which may be older than the store's own. `store` is NULL if there is none yet.
 * `paired` adds `delta_seq`. */
od_status od_audit_table(od_store *store, const od_head *head, int which, bool paired, ogrdelta_table **table,
                         od_error *error);

#endif
