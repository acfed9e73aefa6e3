/* Deliveries that come packed in .zip, .tar, .tar.gz and .gz files. This checks that an archive is complete,
 * finds the dataset in it, and gives the name under which GDAL reads it without unpacking. */
#ifndef OD_ARCHIVE_H
#define OD_ARCHIVE_H

#include "policy/policy.h"

typedef enum od_archive { OD_NO_ARCHIVE, OD_ZIP, OD_TAR, OD_GZIP } od_archive;

/* By the file's extension. */
od_archive od_archive_kind(const char *path);

/* Takes a /vsizip/, /vsitar/ or /vsigzip/ name apart. */
typedef struct od_archive_name {
    od_archive kind;   /* OD_NO_ARCHIVE for any other name */
    const char *outer; /* the archive's own path */
    size_t outer_at;   /* where that starts in the name */
    const char *inner; /* the path inside it; may be "" */
} od_archive_name;
od_archive_name od_archive_name_split(const char *name, od_arena *arena);

/* The file that holds `name`, however many archives lie between; `name` itself if it is in none. */
const char *od_archive_holder(const char *name, od_arena *arena);

/* Puts such a name together, without looking at the archive. */
const char *od_archive_member(od_archive kind, const char *path, const char *inner, od_arena *arena);

/* `name`, as it reads once that file has become `holder`. */
const char *od_archive_with_holder(const char *name, const char *holder, od_arena *arena);

/* The /vsi name of the archive's content. It is another for each version of the file, so that GDAL never
 * answers from what it remembers of an earlier one. */
const char *od_archive_root(od_archive kind, const char *path, od_arena *arena);

/* Fails if the archive is cut or is none. `label` names it in messages. */
od_status od_archive_check(od_archive kind, const char *path, const char *label, od_arena *arena,
                           od_error *error);

/* The datasets in a folder or an archive, relative to it and sorted; with `deep`, also those in the folders
 * within. None if `path` is itself a dataset. */
od_strings od_folder_datasets(const char *path, bool deep, od_arena *arena);

/* The name of the dataset under `root`: the only one, else the one named as the policy's layer; or, where
 * layers share the archive, `root` itself. */
od_status od_archive_dataset(const od_policy *policy, const char *root, const char *label, od_arena *arena,
                             const char **name, od_error *error);

#endif
