/* Catches what GDAL reports on one thread, so that nothing is printed and no failure goes unseen. */
#ifndef OD_CATCH_H
#define OD_CATCH_H

#include <cpl_error.h>
#include <pthread.h>

#include "base/names.h"

enum { OD_WARNING_LIMIT = 5, OD_CAUGHT_TEXT = 1024 };

/* The first few distinct warnings of a source. Threads share it. */
typedef struct od_warnings {
    pthread_mutex_t lock;
    struct {
        const char *label;
        char text[OD_CAUGHT_TEXT];
    } items[OD_WARNING_LIMIT];
    size_t count, handed_on;
} od_warnings;

/* Adds to `list` those that it has not had yet. */
void od_warnings_hand_on(od_warnings *warnings, od_strings *list, od_arena *arena);

typedef struct od_catch {
    od_warnings *warnings;
    const char *label;
    bool failed;  /* also after a warning that surely stands for a lost geometry */
    bool suspect; /* a warning may stand for one. Whoever reads features clears this */
    bool caught;
    char message[OD_CAUGHT_TEXT]; /* the first failure, else the last suspect warning */
    CPLErr outer_class;
    CPLErrorNum outer_number;
    char *outer_message;
} od_catch;

/* `warnings` may be NULL, which drops them. Catches nest. */
void od_catch_begin(od_catch *catcher, od_warnings *warnings, const char *label);

/* Returns `status` if that is a failure, else the first failure that was caught, with the label. GDAL's
 * last error is again what it was before. */
od_status od_catch_end(od_catch *catcher, od_status status, od_error *error);

/* GDAL's reason for a call that failed, or `otherwise` if it gave none. */
const char *od_catch_reason(const od_catch *catcher, const char *otherwise);

/* Whether this thread is between a begin and its end. */
bool od_catch_is_active(void);

#endif
