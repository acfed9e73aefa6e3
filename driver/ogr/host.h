/* What the command line of the process says about an export. Only the executable and its arguments tell an
 * export from a look. Options are allowed by name, so one that a later GDAL adds holds the commit back. */
#ifndef OD_HOST_H
#define OD_HOST_H

#include <limits.h>
#include <stdbool.h>

typedef struct od_host {
    bool exports;          /* it is ogr2ogr or `gdal vector convert` */
    char objection[512];   /* why this export cannot be trusted to hold the whole delta, or "" */
    bool drops_shapeless;  /* the writer loses rows without geometry */
    char output[PATH_MAX]; /* a file that a full disk can cut short unnoticed, or "" */
} od_host;

/* Reads `arguments`, which start with the program, for the dataset opened as `source`. */
void od_host_read(const char *const *arguments, const char *source, od_host *host);

/* The same for this process. */
void od_host_of_process(const char *source, od_host *host);

/* Whether the output seems to have met a full disk or a limit on file size. It calls nothing in GDAL. */
bool od_host_output_cut(const od_host *host);

#endif
