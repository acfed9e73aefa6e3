/* Makes the paths of files absolute, such as the store's. For the name of a dataset, which may also be a URL
 * or a connection string, use od_resolve_path in policy.h. */
#ifndef OD_PATH_H
#define OD_PATH_H

#include "base/arena.h"

/* A relative path gets `folder` in front, also inside /vsizip/ and the like. A colon means nothing. */
const char *od_resolve_file(od_arena *arena, const char *folder, const char *name);

#endif
