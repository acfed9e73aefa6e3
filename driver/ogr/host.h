/* What the command line of the process says about an export. Only the executable and its arguments tell an
 * export from a look. Options are allowed by name, so one that a later GDAL adds holds the commit back. */
#ifndef OD_HOST_H
#define OD_HOST_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct od_host {
    bool exports;          /* it is ogr2ogr or `gdal vector convert` */
    char objection[512];   /* why this export cannot be trusted to hold the whole delta, or "" */
    bool drops_shapeless;  /* the writer loses rows without geometry */
    bool may_be_cut;       /* the writer can ignore a failed write */
    bool uses_scratch;     /* it also removes a file as large as the output when it ends */
    char output[PATH_MAX]; /* as given, or "" */
} od_host;

/* Reads `arguments`, which start with the program, for the dataset opened as `source`. */
void od_host_read(const char *const *arguments, const char *source, od_host *host);

/* The same for this process. */
void od_host_of_process(const char *source, od_host *host);

/* Fails if an output on disk seems to have met a full disk, a quota or a limit on file size. Otherwise it
 * syncs the output, so that a power cut cannot keep the run and lose its rows. It calls nothing in GDAL. */
od_status od_host_secure_output(const od_host *host, od_error *error);

/* The failure for an output that met the errno `cause`. */
od_status od_host_output_failed(const od_host *host, int cause, od_error *error);

#endif
