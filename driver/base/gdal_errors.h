/* GDAL reports most failures only to an error handler, and then goes on as if the data had ended. Put calls
 * of GDAL between od_gdal_errors_begin and od_gdal_errors_end: nothing is printed, a failure becomes a
 * status, and warnings are collected for the user. It works on the calling thread only. */
#ifndef OD_GDAL_ERRORS_H
#define OD_GDAL_ERRORS_H

#include <cpl_error.h>

#include "base/names.h"
#include "os/thread.h"

enum { OD_WARNING_LIMIT = 5, OD_LOSS_LIMIT = 25, OD_CAUGHT_TEXT = 1024 };

/* The first few distinct warnings of a source, and more of those that tell of a lost value or column. Threads
 * share it. */
typedef struct od_warnings {
    od_mutex lock;
    struct {
        const char *label;
        char text[OD_CAUGHT_TEXT];
    } items[OD_LOSS_LIMIT];
    size_t count, handed_on;
} od_warnings;

/* Adds to `list` those that it has not had yet. */
void od_warnings_hand_on(od_warnings *warnings, od_strings *list, od_arena *arena);

typedef struct od_gdal_errors {
    od_warnings *warnings;
    const char *label;
    bool failed;       /* also after a warning that surely stands for a lost geometry */
    bool suspect;      /* a warning may stand for one. Whoever reads features clears this */
    bool bad_geometry; /* the failure is that of the last feature's geometry, and reading can go on */
    bool lost_value;   /* a warning says that a value was clamped, cut or dropped. Likewise */
    bool caught;
    bool opens_file;              /* GDAL is only looking for a file's columns. The caller sets this */
    char message[OD_CAUGHT_TEXT]; /* the first failure, else the last of those warnings */
    CPLErr outer_class;
    CPLErrorNum outer_number;
    char *outer_message;
} od_gdal_errors;

/* `warnings` may be NULL, which drops them. These pairs may nest. */
void od_gdal_errors_begin(od_gdal_errors *catcher, od_warnings *warnings, const char *label);

/* Returns `status` if that is a failure, else the first failure that was caught, with the label. GDAL's
 * last error is again what it was before. */
od_status od_gdal_errors_end(od_gdal_errors *catcher, od_status status, od_error *error);

/* GDAL's reason for a call that failed, or `otherwise` if it gave none. */
const char *od_gdal_errors_reason(const od_gdal_errors *catcher, const char *otherwise);

/* Whether this thread is between a begin and its end. */
bool od_gdal_errors_are_caught(void);

#endif
