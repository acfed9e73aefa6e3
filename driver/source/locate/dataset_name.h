/* What can be told from a name alone: whether it is a file, a URL or a connection string, and whether a
 * file is a dataset or only goes with one. */
#ifndef OD_DATASET_NAME_H
#define OD_DATASET_NAME_H

#include "base/names.h"

/* A name for GDALOpenEx, taken apart: GPKG: + /data/a.gpkg + :parcels. */
typedef struct od_dataset_name {
    const char *prefix, *path, *suffix; /* `path` is NULL for a connection string or inline data */
} od_dataset_name;
od_dataset_name od_dataset_name_split(const char *name, od_arena *arena);

/* Whether the path is a URL, or is read through one. */
bool od_path_is_url(const char *path);

/* Whether the path is neither on a disk nor in memory, as a URL, a bucket or the standard input. */
bool od_path_is_remote(const char *path);

bool od_vsi_exists(const char *path);
bool od_path_is_folder(const char *path);
const char *od_path_join(od_arena *arena, const char *folder, const char *name);

/* What follows the last slash. */
const char *od_path_leaf(const char *path);

/* All that comes before that. */
const char *od_path_folder(od_arena *arena, const char *path);

/* What a symbolic link leads to; else `path`. */
const char *od_path_behind_link(const char *path, od_arena *arena);

/* A copy without passwords. */
const char *od_path_label(od_arena *arena, const char *path);

/* The length of the first of the blank-separated `endings` that the path has, in any letter case; else 0. */
size_t od_path_ending(const char *path, const char *endings);

/* A copy in which `extension`, with its dot, replaces the path's own. */
const char *od_path_beside(od_arena *arena, const char *path, const char *extension, bool upper_case);

/* The same, in the letter case in which it exists; else NULL. */
const char *od_path_sidecar(od_arena *arena, const char *path, const char *extension);

/* Whether the file is `name` with an extension: parcels.shp and parcels.csv.gz are named parcels. */
bool od_path_is_named(const char *path, const char *name, od_arena *arena);

/* For a format with one layer in each file, the name of that file without its extension. Else NULL. */
const char *od_path_only_layer(const char *path, od_arena *arena);

typedef enum od_role {
    OD_ROLE_NONE,  /* a sidecar, a style, a document, a policy, a store, or what a program left behind */
    OD_ROLE_MAYBE, /* its name does not tell */
    OD_ROLE_DATASET,
} od_role;

/* It looks at the file's neighbours where the name is not enough: a .dbf may stand alone. */
od_role od_path_role(const char *path, od_arena *arena);

#endif
