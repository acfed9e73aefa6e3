/* Holds the members of a zip file against their checksums, which GDAL mostly does not, and can unpack them on
 * the way. */
#ifndef OD_CHECK_ZIP_H
#define OD_CHECK_ZIP_H

#include "base/arena.h"

/* The directory of the zip file that was checked last, as one may hold many parts. Starts as {0}. */
typedef struct od_zip_listing {
    const char *root;
    char **names;
    od_buffer checksums;
} od_zip_listing;
void od_zip_listing_free(od_zip_listing *listing);

typedef struct od_zip_request {
    const char *archive, *label;
    const char
        *inner; /* the members that are named so, whatever their extension, or lie within it; "" for all */
    const char *folder; /* to unpack them into, or NULL */
    int threads;
    const char *not_copied; /* gets the first that is encrypted, or found no room. The listing owns it */
} od_zip_request;

od_status od_zip_check(od_zip_request *request, od_zip_listing *zip, od_arena *arena, od_error *error);

#endif
