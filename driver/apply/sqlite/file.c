/* GeoPackage and SpatiaLite: which of the two a file is, and making one. */
#include <cpl_vsi.h>
#include <errno.h>

#include "apply/sqlite/sqlite.h"
#include "base/gdal_errors.h"
#include "os/file.h"
#include "os/lock.h"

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
        bool missing = !od_path_exists(lite->path);
        if (od_publish_bytes(lite->path, image, (size_t)size))
            lite->made = missing;
        else
            status = od_fail(error, "cannot make %s: %s", lite->base.label, strerror(errno));
    }
    VSIFree(image);
    return status;
}

static od_status identify(od_sqlite *lite, od_error *error)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDriverH driver = GDALIdentifyDriverEx(lite->path, GDAL_OF_VECTOR, NULL, NULL);
    CPLPopErrorHandler();
    /* GDAL knows SpatiaLite only by opening it to read, which fails until a dead writer's journal is played
     * back. */
    if (!driver && od_path_exists(od_arena_printf(&lite->base.arena, "%s-journal", lite->path)))
        return OGRDELTA_OK;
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
    if (od_path_exists(path)) {
        OD_TRY(identify(lite, error));
    } else {
        lite->is_geopackage = ends_with(path, ".gpkg") || STARTS_WITH_CI(name, "GPKG:");
        if (!lite->is_geopackage && name == od_database_file(name) && !ends_with(path, ".sqlite") &&
            !ends_with(path, ".spatialite") && !ends_with(path, ".db"))
            return unsuitable(lite, "its format has no transactions that ogrdelta can use", error);
        if (!lite->base.writable)
            return OGRDELTA_OK;
        OD_TRY(make_file(lite, error));
    }
    lite->lock = od_open_to_lock(path, lite->base.writable);
    if (lite->lock < 0)
        return od_fail(error, "cannot open the target %s: %s", lite->base.label, strerror(errno));
    return OGRDELTA_OK;
}
