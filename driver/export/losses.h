/* How the driver and the command say that a committed output lacks something. */
#ifndef OD_EXPORT_LOSSES_H
#define OD_EXPORT_LOSSES_H

#include <inttypes.h>

#include "ogrdelta.h"

/* Writes `lacks` with the way to get it again; or "" if that is NULL or "". `replay` is the option that goes
 * before the run's number. */
static inline void od_losses_print(const char *lacks, const ogrdelta_delta *delta, int64_t run,
                                   const char *replay, char *out, size_t size)
{
    if (!lacks || !*lacks || !run)
        (void)snprintf(out, size, "%s", lacks ? lacks : "");
    else if (strcmp(ogrdelta_item(delta, "KEEP"), "features") == 0)
        (void)snprintf(out, size,
                       "%s. To get that too, export again with %s%" PRId64 " to a format that holds it",
                       lacks, replay, run);
    else
        (void)snprintf(out, size,
                       "%s. To get that too, run `ogrdelta rollback`, and export the same delivery to a "
                       "format that holds it",
                       lacks);
}

#endif
