/* A store in a file without a name, which leaves nothing behind however the process ends. */
#ifndef OD_SCRATCH_H
#define OD_SCRATCH_H

#include "base/error.h"

typedef struct od_scratch {
    int file;      /* starts as -1 */
    char path[48]; /* for the option STORE */
} od_scratch;

/* Close it after a failure too. */
od_status od_scratch_open(od_scratch *scratch, const char *layer, od_error *error);
void od_scratch_close(od_scratch *scratch);

#endif
