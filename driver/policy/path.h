/* Names of files, as opposed to the names of datasets that od_resolve_path takes. */
#ifndef OD_PATH_H
#define OD_PATH_H

#include "base/arena.h"

/* A relative path gets `folder` in front, also inside /vsizip/ and the like. A colon means nothing. */
const char *od_resolve_file(od_arena *arena, const char *folder, const char *name);

#endif
