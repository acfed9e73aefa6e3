/* Statuses and messages. Nothing here calls GDAL, so it is safe after GDALDestroy. */
#ifndef OD_ERROR_H
#define OD_ERROR_H

#include "ogrdelta.h"

typedef ogrdelta_status od_status;
typedef ogrdelta_error od_error;

#define OD_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#define OD_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns a failed status to the caller. */
#define OD_TRY(call)                                                                                         \
    do {                                                                                                     \
        od_status tried_ = (call);                                                                           \
        if (tried_ != OGRDELTA_OK)                                                                           \
            return tried_;                                                                                   \
    } while (0)

/* Keeps a failed status in `status` and jumps to `cleanup`. */
#define OD_GOTO(call)                                                                                        \
    do {                                                                                                     \
        status = (call);                                                                                     \
        if (status != OGRDELTA_OK)                                                                           \
            goto cleanup;                                                                                    \
    } while (0)

/* Fills `error`, which may be NULL. An argument may be the error's own message. Passwords are masked. */
void od_error_set(od_error *error, od_status status, const char *format, ...) OD_PRINTF(3);

/* These are macros so that the static analyser sees which status comes back. */
#define od_fail_as(error, status, ...) (od_error_set((error), (status), __VA_ARGS__), (status))
#define od_fail(error, ...) od_fail_as((error), OGRDELTA_FAILED, __VA_ARGS__)
#define od_no_memory(error) od_fail((error), "out of memory")

/* Masks, in place, the passwords and tokens in connection strings and URLs. The text never grows. */
void od_redact(char *text);

#endif
