/* The audit layers, which are all derived from a store's runs and versions. */
#ifndef OD_AUDIT_H
#define OD_AUDIT_H

#include "table/table.h"

enum { OD_AUDIT_EVENTS, OD_AUDIT_RUNS, OD_AUDIT_HASHES, OD_AUDIT_COUNT };
extern const char *const od_audit_names[OD_AUDIT_COUNT];

/* The table without rows. `paired` adds `delta_seq`. The caller frees it, after a failure too. */
od_status od_audit_new(int which, bool paired, ogrdelta_table **table, od_error *error);

/* Adds the rows of a store as of `head`, which may be older than the store's own. */
od_status od_audit_add(ogrdelta_table *table, int which, od_store *store, const od_head *head,
                       od_error *error);

/* Puts the events of several stores in the order of their runs. */
od_status od_audit_order_events(ogrdelta_table *table, od_error *error);

#endif
