/* GeoPackage and SpatiaLite: which of the two a file is, and making one. */
#include <cpl_vsi.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "apply/sqlite.h"
#include "base/gdal_errors.h"
#include "os/file.h"

static od_status unsuitable(const od_sqlite *lite, const char *reason, od_error *error)
{
    return od_fail_as(
        error, OGRDELTA_USAGE,
        "%s cannot be a target: %s. A failure could leave half a delta in it. Use PostGIS (PG:...), a "
        "GeoPackage (.gpkg) or SpatiaLite (.sqlite), or export the changes with `ogrdelta filter`",
        lite->base.label, reason);
}

static bool ends_with(const char *text, const char *end)
{
    size_t size = strlen(text), wanted = strlen(end);
    return size >= wanted && EQUAL(text + size - wanted, end);
}

/* The file appears complete or not at all, where the file system allows. Returns 0 or an errno. */
static int publish(const char *path, od_span image, od_arena *arena)
{
    const char *slash = strrchr(path, '/');
    const char *folder =
        slash ? od_arena_copy(arena, (od_span){(const uint8_t *)path, slash - path + 1}) : ".";
    int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    bool named = file < 0;
    if (named)
        file = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    const char *handle = od_arena_printf(arena, "/proc/self/fd/%d", file);
    bool done = od_write_at(file, image.data, image.size, 0) && fsync(file) == 0 &&
                (named || linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0);
    int cause = done ? 0 : errno;
    if (!done && named)
        unlink(path);
    close(file);
    return cause;
}

static od_status make_file(od_sqlite *lite, od_error *error)
{
    od_gdal_errors catcher;
    vsi_l_offset size = 0;
    const char *draft = od_arena_printf(&lite->base.arena, "/vsimem/ogrdelta_%p.%s", (void *)lite,
                                        lite->is_geopackage ? "gpkg" : "sqlite");
    GDALDriverH driver = GDALGetDriverByName(lite->is_geopackage ? "GPKG" : "SQLite");
    char *options[] = {lite->is_geopackage ? NULL : "SPATIALITE=YES", NULL};
    od_gdal_errors_begin(&catcher, NULL, lite->base.label);
    GDALDatasetH dataset = driver ? GDALCreate(driver, draft, 0, 0, 0, GDT_Unknown, options) : NULL;
    if (dataset)
        GDALClose(dataset);
    uint8_t *image = VSIGetMemFileBuffer(draft, &size, TRUE);
    od_status status = od_gdal_errors_end(&catcher, OGRDELTA_OK, error);
    if (status == OGRDELTA_OK && !(dataset && image))
        status = od_fail(error, "cannot make %s: this GDAL lacks the driver", lite->base.label);
    if (status == OGRDELTA_OK) {
        int cause = publish(lite->path, (od_span){image, (size_t)size}, &lite->base.arena);
        lite->made = !cause;
        if (cause && cause != EEXIST)
            status = od_fail(error, "cannot make %s: %s", lite->base.label, strerror(cause));
    }
    VSIFree(image);
    return status;
}

static od_status identify(od_sqlite *lite, od_error *error)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDriverH driver = GDALIdentifyDriverEx(lite->path, GDAL_OF_VECTOR, NULL, NULL);
    CPLPopErrorHandler();
    if (!driver)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "the target %s is there, but is no GeoPackage or SpatiaLite file that GDAL can read. "
            "Remove it, or name another",
            lite->base.label);
    const char *format = GDALGetDriverShortName(driver);
    lite->is_geopackage = EQUAL(format, "GPKG");
    if (lite->is_geopackage || EQUAL(format, "SQLite"))
        return OGRDELTA_OK;
    return unsuitable(
        lite, od_arena_printf(&lite->base.arena, "%s has no transactions that ogrdelta can use", format),
        error);
}

od_status od_sqlite_find_file(od_sqlite *lite, const char *name, od_error *error)
{
    const char *path = lite->path;
    if (STARTS_WITH(path, "/vsi"))
        return unsuitable(lite, "only a file on disk has transactions", error);
    if (access(path, F_OK) == 0) {
        OD_TRY(identify(lite, error));
    } else {
        lite->is_geopackage = ends_with(path, ".gpkg") || STARTS_WITH_CI(name, "GPKG:");
        if (!lite->is_geopackage && name == od_target_file(name) && !ends_with(path, ".sqlite") &&
            !ends_with(path, ".spatialite") && !ends_with(path, ".db"))
            return unsuitable(lite, "its format has no transactions that ogrdelta can use", error);
        if (!lite->base.writable)
            return OGRDELTA_OK;
        OD_TRY(make_file(lite, error));
    }
    lite->lock = open(path, (lite->base.writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (lite->lock < 0)
        return od_fail(error, "cannot open the target %s: %s", lite->base.label, strerror(errno));
    return OGRDELTA_OK;
}
