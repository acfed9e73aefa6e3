/* How the driver and the command say that a committed output lacks something. */
#ifndef OD_EXPORT_LOSSES_H
#define OD_EXPORT_LOSSES_H

#include <inttypes.h>
#include <stdbool.h>

#include "ogrdelta.h"

static inline bool od_keeps_features(ogrdelta_delta *delta)
{
    const ogrdelta_delta *layer = NULL;
    for (int i = 0; (layer = ogrdelta_layer(delta, i)) != NULL; i++)
        if (strcmp(ogrdelta_item(layer, "KEEP"), "features") != 0)
            return false;
    return true;
}

/* Writes `lacks` with the way to get it again; or "" if that is NULL or "". `replay` is the option that goes
 * before the run's number. */
static inline void od_losses_print(const char *lacks, ogrdelta_delta *delta, int64_t run, const char *replay,
                                   char *out, size_t size)
{
    if (!lacks || !*lacks || !run)
        (void)snprintf(out, size, "%s", lacks ? lacks : "");
    else if (od_keeps_features(delta))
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
