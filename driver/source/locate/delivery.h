/* Turns the source that a user names into the datasets of a delivery, called its parts, and lists the files
 * of each part. The list tells whether a delivery has changed, without reading any feature. */
#ifndef OD_DELIVERY_H
#define OD_DELIVERY_H

#include <cpl_minixml.h>

#include "policy/policy.h"

/* One dataset of a delivery. */
typedef struct od_part {
    const char *name;  /* for GDALOpenEx. It may hold a password */
    const char *label; /* for messages and the store: without passwords */
    const char *base;  /* the label without its folder */
    bool dated;
    int64_t date; /* of a {date} name, in milliseconds since 1970 */
    bool is_live; /* a SQLite database that is in use, and so is read from a copy. The caller sets this */
} od_part;

typedef struct od_parts {
    od_part *items;
    size_t count;
    bool series; /* the name has {date} */
} od_parts;

/* Finds the datasets that `name`, or else `source.path`, stands for: itself; all that a glob matches, by
 * name; all that a {date} name matches, oldest first; or, with neither, the one dataset named <layer> beside
 * the policy. `name` is relative to the working directory. No match is an error, and so is a policy named as
 * a source. Nothing is parsed. */
od_status od_parts_find(const od_policy *policy, const char *name, od_arena *arena, od_parts *parts,
                        od_error *error);

typedef struct od_file {
    const char *path; /* without passwords */
    int64_t size;
    char sha256[65]; /* "" until od_files_digest */
    uint64_t stamp;  /* mixes size, inode and the times of change */
    int64_t changed; /* the later of those times, in microseconds since 1970 */
} od_file;

/* False if there is no such regular file, on a disk or in /vsimem/. */
bool od_file_describe(const char *path, od_file *file);

typedef struct od_files {
    od_file *items;
    size_t count;
    bool whole; /* the dataset is these files and nothing else: no database or service stands behind it */
} od_files;

/* The files of one dataset, by name: a Shapefile's sidecars, a GeoPackage's WAL, a folder's content, the
 * archive around it, a VRT's sources. A connection has none. No feature is parsed. */
od_status od_files_list(const od_part *part, od_arena *arena, od_files *files, od_error *error);

/* The extensions of the files that bear on how this one is read, with blanks between them. */
const char *od_sidecar_extensions(const char *path);

bool od_is_vrt(const char *path);

/* The dataset that a SrcDataSource element of the file `vrt` names. */
const char *od_vrt_source(const char *vrt, const CPLXMLNode *node, od_arena *arena);

/* One number that changes when a file is written, replaced, added or removed. */
uint64_t od_files_stamp(const od_files *files);

/* Mixes the files' sizes and content into `mark`, so that they are known again under any name. Of a large
 * file it reads only 2 MB, evenly spread: it is good for a warning, and is no proof. */
uint64_t od_files_mark(const od_files *files, uint64_t mark);

/* Fills in each file's SHA-256, and `all` with the SHA-256 over those digests in order. */
od_status od_files_digest(od_files *files, char all[65], od_error *error);

#endif
