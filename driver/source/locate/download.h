/* Copies a dataset from a web server or a cloud bucket to a local folder. GDAL could read it where it is, but
 * would take a failure in mid-file for the end, and a file that is replaced meanwhile for one file. */
#ifndef OD_DOWNLOAD_H
#define OD_DOWNLOAD_H

#include "base/arena.h"

/* Whether the path is a URL, or a name in one of GDAL's network file systems. */
bool od_path_is_on_server(const char *path);

/* The same for the name of a dataset, which may have a driver's prefix or lie in an archive. */
bool od_name_is_on_server(const char *name, od_arena *arena);

/* Fetches a file with its sidecars, or all of a folder, into the existing `folder`. All files are complete
 * and of one version. `local` is the copy; it stays `remote` for a folder that the server does not list. */
od_status od_download(const char *remote, const char *folder, od_arena *arena, const char **local,
                      od_error *error);

#endif
