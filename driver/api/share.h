/* What the driver tells share.c. C++ includes this header. */
#ifndef OD_SHARE_H
#define OD_SHARE_H

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* This thread is closing a dataset of that delta. */
void od_share_note_close(const ogrdelta_delta *delta);

#ifdef __cplusplus
}
#endif

#endif
