/* Files on this machine, for what VSI cannot do: syncing, reading from several threads, giving a file its
 * name only when it is whole, and working after GDAL has shut down. A file is a descriptor, or -1.
 * A function that fails returns false or -1, and sets errno. */
#ifndef OD_FILE_H
#define OD_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct od_file_info {
    bool is_file, is_folder;
    uint64_t size, device, inode;
    int64_t modified, changed; /* its content, and anything about it; in nanoseconds since 1970 */
} od_file_info;

/* These follow symbolic links. */
bool od_path_info(const char *path, od_file_info *info);
bool od_file_get_info(int file, od_file_info *info);
bool od_path_exists(const char *path);
bool od_path_is_writable(const char *path);

/* Whether both exist and are one file, under whatever names. */
bool od_paths_are_same(const char *a, const char *b);

/* What a symbolic link points to; false if `path` is no link. */
bool od_link_target(const char *path, char *target, size_t size);

/* A file's name, or an empty folder. */
bool od_path_remove(const char *path);

/* Calls `visit` with the name of each entry of a folder. */
bool od_folder_each(const char *path, void (*visit)(const char *name, void *context), void *context);

/* Makes the entries of the folder that holds `path` outlast a power cut. */
bool od_sync_folder_of(const char *path);

/* For reading. It does not wait on a pipe. */
int od_file_open(const char *path);

/* An empty file, for writing. */
int od_file_create(const char *path);

/* Accepts -1, and leaves errno alone. */
void od_file_close(int file);

/* These finish a short or interrupted transfer. */
bool od_write_at(int file, const void *bytes, size_t size, uint64_t offset);
bool od_read_at(int file, void *bytes, size_t size, uint64_t offset);

/* publish.c */

/* Syncs and closes `file`, and gives its `draft` the name `path`. If that is taken it fails with EEXIST. The
 * draft is gone afterwards. */
bool od_publish_draft(int file, const char *draft, const char *path);

/* Makes a file with these bytes, which appears whole or not at all. One that is there already is left alone,
 * and is no failure. Where the file system needs one, it uses the draft `path`-draft. */
bool od_publish_bytes(const char *path, const void *bytes, size_t size);

/* temporary.c */

/* CPL_TMPDIR, else TMPDIR, else /tmp. */
const char *od_temporary_folder(void);

/* A file without a name, for reading and writing, which goes away however the process ends. */
int od_temporary_file(const char *folder);

/* A private folder in the temporary one, for files that need a name. If the process ends before it is
 * removed, however that happens, it goes a moment later. Starts as {0}, which removing accepts too. */
typedef struct od_scratch {
    char *path;
    int janitor, pipe;
} od_scratch;

bool od_scratch_make(od_scratch *scratch);
void od_scratch_remove(od_scratch *scratch);

/* A name that nobody uses, in ogrdelta_scratch_folder. The caller frees it. */
char *od_scratch_path(const char *suffix);

#endif
