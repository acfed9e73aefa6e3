/* The automatic commit: it watches a process that exports a delta, and commits as that ends.
 *
 * ogr2ogr closes its source before its destination, so neither the end of reading nor closing shows that the
 * rows are safe. The output is therefore read back when GDAL begins to shut down, and the commit follows at
 * the exit. This is the only part of the library that prints, or changes how the process ends. */
#ifndef OD_EXPORT_WATCH_H
#define OD_EXPORT_WATCH_H

#include <stdbool.h>

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

struct od_command;
typedef struct od_export od_export;

/* Call it before the delta is opened with these `options`. If the process is about to write over one of the
 * delta's inputs, it says so and exits with 1: `gdal vector convert --overwrite` deletes its output even
 * after its source has failed to open. */
void od_export_spare_inputs(const char *policy, const char *const *options);

/* `name` is what the host opened, and `commit` the open option. Returns NULL where the host only looks. The
 * result lives until the process ends. */
od_export *od_export_watch(ogrdelta_delta *delta, const char *name, const char *policy, const char *commit);

/* The command line of this process, or NULL if it is no exporter. */
const struct od_command *od_export_command(void);

/* Whether the process is an exporter whose output must be read back. Call od_export_read_back then, once the
 * host has closed that output and while GDAL's drivers are still there. */
bool od_export_needs_read_back(const od_export *watched);
void od_export_read_back(void);

/* What became of reading the delta's layers, which count from 0. Both accept NULL. */
void od_export_read_whole(od_export *watched, int layer);
void od_export_read_failed(od_export *watched);

/* Call it first when the host asks for a row. A writer that ignored a failed write has left errno set. */
void od_export_glance(od_export *watched);

#ifdef __cplusplus
}
#endif

#endif
