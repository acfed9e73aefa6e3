/* What the driver needs of a handle besides the public header. C++ includes this one. */
#ifndef OD_SHARE_H
#define OD_SHARE_H

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* This thread is closing a dataset of that delta. */
void od_share_note_close(const ogrdelta_delta *delta);

/* What the option DELTA_ID checks, for a delta that is open already. */
ogrdelta_status od_delta_expect(const ogrdelta_delta *delta, const char *id, ogrdelta_error *error);

#ifdef __cplusplus
}
#endif

#endif
