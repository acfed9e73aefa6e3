/* Damage that shows in a file's own bytes, and that GDAL would read without a word: a member of a zip file
 * that fails its checksum, a SQLite file whose last page is incomplete, a .mif that is shorter than its .mid,
 * a last row that is cut.
 */
#ifndef OD_CHECK_FILE_H
#define OD_CHECK_FILE_H

#include "base/arena.h"

/* The directory of the zip file that was checked last, as one may hold many parts. Starts as {0}. */
typedef struct od_zip_listing {
    const char *root;
    char **names;
    od_buffer checksums;
} od_zip_listing;
void od_zip_listing_free(od_zip_listing *listing);

/* `path` is a local file or folder, or a name inside an archive. `label` names it in messages. */
od_status od_file_check(const char *path, const char *label, od_zip_listing *zip, od_arena *arena,
                        od_error *error);

/* Writes all members of a zip file into `folder`, which it makes, and checks each on the way. */
od_status od_zip_unpack(const char *archive, const char *folder, const char *label, od_arena *arena,
                        od_error *error);

#endif
