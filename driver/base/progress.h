/* Tells the caller's progress function how far long work has come, and lets it cancel the work. */
#ifndef OD_PROGRESS_H
#define OD_PROGRESS_H

#include "base/error.h"

/* `progress` may be NULL. It is OGRDELTA_CANCELLED if the caller asks to stop. */
static inline od_status od_progress(GDALProgressFunc progress, void *data, double done, od_error *error)
{
    if (progress && !progress(done, "", data))
        return od_fail_as(error, OGRDELTA_CANCELLED, "interrupted; nothing was changed");
    return OGRDELTA_OK;
}

#endif
