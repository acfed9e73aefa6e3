/* Damage that shows in a file's own bytes, and that GDAL would read without a word: a member of a zip file
 * that fails its checksum, a SQLite file whose last page is incomplete, a .mif that is shorter than its .mid,
 * a last row that is cut.
 */
#ifndef OD_CHECK_FILE_H
#define OD_CHECK_FILE_H

#include "source/check/zip.h"

/* `path` is a local file or folder, or a name inside an archive. `label` names it in messages. */
od_status od_file_check(const char *path, const char *label, od_zip_listing *zip, od_arena *arena,
                        od_error *error);

#endif
