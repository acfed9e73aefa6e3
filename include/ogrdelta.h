#ifndef OGRDELTA_H
#define OGRDELTA_H

typedef enum ogrdelta_status {
    OGRDELTA_OK = 0,
    OGRDELTA_FAILED = 1,    /* bad delivery, bad store, I/O, memory */
    OGRDELTA_USAGE = 2,     /* wrong policy or option */
    OGRDELTA_REFUSED = 3,   /* a guard refused the delta */
    OGRDELTA_CONFLICT = 4,  /* the store moved on meanwhile */
    OGRDELTA_CANCELLED = 5, /* the progress function returned 0 */
} ogrdelta_status;

typedef struct ogrdelta_error {
    ogrdelta_status status;
    char message[4092];
} ogrdelta_error;

#endif
