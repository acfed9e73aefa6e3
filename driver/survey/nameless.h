/* A store in a file without a name, which leaves nothing behind however the process ends. */
#ifndef OD_NAMELESS_H
#define OD_NAMELESS_H

#include "base/error.h"

typedef struct od_nameless {
    int file;      /* starts as -1 */
    char path[48]; /* for the option STORE */
} od_nameless;

/* Close it after a failure too. */
od_status od_nameless_open(od_nameless *store, const char *layer, od_error *error);
void od_nameless_close(od_nameless *store);

#endif
