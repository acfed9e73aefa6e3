/* Making a store. It is built in memory and appears under its name complete, so a file of that name that
 * is not a whole store is always damage, and never the remains of a first run. */
#include <errno.h>
#include <stdio.h>

#include "base/uuid_print.h"
#include "os/file.h"
#include "os/system.h"
#include "store/seen.h"
#include "store/sql.h"

static const char TABLES[] =
    "CREATE TABLE head (id INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE layouts (id INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE versions (first INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE index_base (bucket INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE index_recent (bucket INTEGER PRIMARY KEY, content BLOB NOT NULL);"
    "CREATE TABLE scans (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, complete INTEGER NOT NULL,"
    " run INTEGER);"
    "CREATE TABLE taken (name TEXT, scan INTEGER, sha256 TEXT NOT NULL, PRIMARY KEY (name, scan))"
    " WITHOUT ROWID;"
    "CREATE TABLE sightings (key BLOB PRIMARY KEY, content BLOB NOT NULL) WITHOUT ROWID;";

od_status od_head_new(const char *layer, od_head *head, od_error *error)
{
    uint8_t id[16];

    *head = (od_head){.layer = layer};
    if (!od_random_bytes(id, sizeof id) || !od_random_bytes(head->secret, sizeof head->secret))
        return od_fail(error, "cannot get random bytes: %s", strerror(errno));
    od_uuid_print(id, 4, head->id);
    return OGRDELTA_OK;
}

/* The caller frees `*image` with sqlite3_free. */
static od_status build_image(const char *path, const od_head *head, uint8_t **image, sqlite3_int64 *size,
                             od_error *error)
{
    od_status status;
    od_store memory = {.path = path};
    char pragmas[128];
    (void)snprintf(pragmas, sizeof pragmas,
                   "PRAGMA page_size = 4096; PRAGMA application_id = %d; PRAGMA user_version = %d",
                   OD_APPLICATION_ID, OD_STORE_FORMAT);
    if (sqlite3_open(":memory:", &memory.db) != SQLITE_OK)
        OD_GOTO(od_no_memory(error));
    OD_GOTO(od_sql_exec(&memory, pragmas, error));
    OD_GOTO(od_sql_exec(&memory, TABLES, error));
    OD_GOTO(
        od_directory_write(&memory, &(od_directory){.layers = {(const char *[]){head->layer}, 1, 1}}, error));
    OD_GOTO(od_head_write(&memory, head, error));
    OD_GOTO(od_seen_start(&memory, error));
    od_sql_reset(&memory);
    *image = sqlite3_serialize(memory.db, "main", size, 0);
    if (!*image)
        status = od_no_memory(error);
cleanup:
    od_sql_finalize(&memory);
    sqlite3_close(memory.db);
    return status;
}

od_status od_store_check_absence(const char *path, od_error *error)
{
    char other[FILENAME_MAX] = "";
    if (od_link_target(path, other, sizeof other))
        return od_fail(error,
                       "the store %s is a link to %s, which is missing. Put that back, or for a first run "
                       "set store.path to it",
                       path, other);
    const char *slash = strrchr(path, '/');
    (void)snprintf(other, sizeof other, "%.*s", slash ? (int)(slash - path) : 0, path);
    if (*other && !od_path_exists(other))
        return od_fail(error, "the folder of the store %s is missing. Make it, or set store.path", path);
    (void)snprintf(other, sizeof other, "%s-journal", path);
    /* Another process may have made the store, and begun its commit, just now. */
    if (od_path_exists(other) && !od_path_exists(path))
        return od_fail(
            error, "%s belongs to a store that is gone. Put that store back, or remove the journal", other);
    return OGRDELTA_OK;
}

od_status od_store_create(const char *path, const od_head *head, od_error *error)
{
    od_status status;
    uint8_t *image = NULL;
    sqlite3_int64 size = 0;
    if (od_path_exists(path))
        return OGRDELTA_OK;
    OD_GOTO(build_image(path, head, &image, &size, error));
    OD_GOTO(od_store_check_absence(path, error));
    if (!od_publish_bytes(path, image, (size_t)size))
        status = od_fail(error, "cannot make the store %s: %s", path, strerror(errno));
cleanup:
    sqlite3_free(image);
    return status;
}
