/* The automatic commit: it watches a process that exports a delta, and commits when that exits with 0.
 *
 * ogr2ogr closes its source before its destination, so neither the end of reading nor closing shows that the
 * rows are safe. This is the only part of the library that prints, or changes how the process ends. */
#ifndef OD_EXPORT_WATCH_H
#define OD_EXPORT_WATCH_H

#include <stdbool.h>

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct od_export od_export;

/* `name` is what the host opened, and `commit` the open option. Returns NULL where the host only looks. The
 * result lives until the process ends. */
od_export *od_export_watch(ogrdelta_delta *delta, const char *name, const char *policy, const char *commit);

/* What became of reading the delta's layer. Both accept NULL. */
void od_export_read_whole(od_export *watched, bool has_shapeless_rows);
void od_export_read_failed(od_export *watched);

/* Call it first when the host asks for a row. A writer that ignored a failed write has left errno set. */
void od_export_glance(od_export *watched);

#ifdef __cplusplus
}
#endif

#endif
