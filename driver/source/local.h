/* Makes the parts of a delivery safe to hand to GDAL. A remote file is fetched, and a SQLite file that this
 * process has open is copied, because GDAL would cancel the locks on it. Each file is then checked for damage
 * that its reader would miss. The same goes for the sources of a VRT. A zip file that layers share is
 * unpacked, and so is a large Shapefile or FileGDB. */
#ifndef OD_LOCAL_H
#define OD_LOCAL_H

#include <cpl_hash_set.h>

#include "source/locate/delivery.h"

/* The copies, which lie in the temporary folder. Starts as {0}. */
typedef struct od_copies {
    od_arena arena;
    od_buffer items;
    CPLHashSet *known; /* the names that were made local, and what came of it; kept if `is_shared` */
    bool is_shared;    /* by several sources, one at a time */
} od_copies;

typedef struct od_local_request {
    const od_policy *policy;
    od_strings drivers;   /* to try, or none for all */
    bool is_piece;        /* of a delivery that another process has checked */
    od_strings *warnings; /* added to, in `arena`; may be NULL */
    od_arena *arena;
    od_arena *names; /* owns the local names; NULL for the arena of the copies */
    int threads;     /* that may unpack. With none, a zip file is unpacked only if layers share it */
} od_local_request;

/* `local` is as `parts`, but for the names of those that were copied. */
od_status od_parts_make_local(const od_local_request *request, const od_part *parts, size_t count,
                              od_copies *copies, const od_part **local, od_error *error);

/* The same for one part, which is not held against the others. It replaces the name. */
od_status od_part_make_local(const od_local_request *request, od_copies *copies, od_part *part,
                             od_error *error);

/* Returns `status`. In a failure's message, it puts the names that the user knows for those of the copies. */
od_status od_copies_explain(const od_copies *copies, od_status status, od_error *error);

/* Removes the files. */
void od_copies_free(od_copies *copies);

#endif
