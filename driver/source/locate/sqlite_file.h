/* Lets GDAL read a SQLite file in WAL mode without a trace. Left alone, a reader creates -wal and -shm
 * files, and GDAL, on closing, folds a delivered -wal into the database. */
#ifndef OD_SQLITE_FILE_H
#define OD_SQLITE_FILE_H

#include <sqlite3.h>

#include "source/locate/delivery.h"

/* It is {0} for anything but a local SQLite file. */
typedef struct od_sqlite_file {
    const char *path;   /* of the database, if all of its content is in that one file */
    bool immutable;     /* it must be opened as immutable */
    char *name;         /* for GDAL to open in place of the part's name, or NULL */
    char *folder;       /* holds a private copy */
    sqlite3 *companion; /* while it is open, no other connection is the last, and so none checkpoints */
} od_sqlite_file;

/* Call these before GDAL opens the part, and after it has closed it. */
od_status od_sqlite_file_open(const od_part *part, od_sqlite_file *file, od_error *error);
void od_sqlite_file_close(od_sqlite_file *file);

/* Whether it is a SQLite file on a disk. */
bool od_is_sqlite_file(const char *path);

/* Whether it is one that some program has open in WAL mode. */
bool od_sqlite_file_is_live(const char *path);

/* Copies what is committed, through SQLite and under its locks. */
od_status od_sqlite_file_copy(const char *path, const char *copy, od_error *error);

/* A read-only connection for one thread, or NULL. */
sqlite3 *od_sqlite_connect(const char *path, bool immutable);

#endif
