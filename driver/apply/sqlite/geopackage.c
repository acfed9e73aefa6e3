/* What a GeoPackage records about a table, and its geometry blobs. Triggers keep the R-tree, unless so many
 * rows change that it is quicker mended afterwards. */
#include <cpl_string.h>
#include <ctype.h>

#include "apply/sqlite/sqlite.h"
#include "base/gdal_errors.h"
#include "base/wkb.h"
#include "crs/crs.h"

enum { HEADER_SIZE = 8, LITTLE_ENDIAN_FLAG = 1, BOX_FLAG = 2, EMPTY_FLAG = 16 };

void od_geopackage_put_geometry(od_buffer *out, od_span wkb, int srid)
{
    od_box box = od_wkb_box(wkb);
    bool empty = box.min_x > box.max_x, boxed = !empty && od_load_u32(wkb.data + 1) % 1000 != wkbPoint;
    od_put(out, "GP", 3);
    od_put_byte(out, LITTLE_ENDIAN_FLAG | (boxed ? BOX_FLAG : 0) | (empty ? EMPTY_FLAG : 0));
    od_put_u32(out, (uint32_t)srid);
    const double sides[] = {box.min_x, box.max_x, box.min_y, box.max_y};
    for (size_t i = 0; boxed && i < OD_COUNT(sides); i++)
        od_put_double(out, sides[i]);
    od_put(out, wkb.data, wkb.size);
}

od_span od_geopackage_wkb(od_span blob)
{
    static const size_t box_sizes[8] = {0, 32, 48, 48, 64};
    if (blob.size < HEADER_SIZE || memcmp(blob.data, "GP", 2) != 0)
        return blob;
    size_t start = HEADER_SIZE + box_sizes[blob.data[3] >> 1 & 7];
    return start > blob.size ? blob : (od_span){blob.data + start, blob.size - start};
}

static const char *crs_of_table(od_target *target)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRLayerH layer = GDALDatasetGetLayerByName(od_sqlite_of(target->db)->dataset, target->name);
    const char *crs = layer ? od_crs_of(OGR_L_GetSpatialRef(layer), &target->db->arena) : NULL;
    CPLPopErrorHandler();
    return crs;
}

od_status od_geopackage_describe(od_target *target, od_error *error)
{
    od_answer found = {0};
    bool has = false;
    OD_TRY(od_sqlite_has_table(target, "gpkg_geometry_columns", &has, error));
    if (has)
        OD_TRY(OD_ASK(target->db, &found, error,
                      "SELECT column_name, geometry_type_name, srs_id, z, m FROM gpkg_geometry_columns "
                      "WHERE lower(table_name) = lower($1)",
                      target->name));
    for (od_field *column = target->columns; found.rows && column < target->columns + target->column_count;
         column++) {
        if (!EQUAL(column->name, od_answer_at(&found, 0, 0)))
            continue;
        column->storage = OD_AS_GEOMETRY;
        column->shape = wkbFlatten(od_shape_named(od_answer_at(&found, 0, 1)));
        column->has_srid = true;
        column->srid = (int)od_answer_integer(&found, 0, 2);
        /* As in GDAL, a column for any geometry takes any axes; od_geopackage_update_metadata records them.
         */
        column->z = column->shape == wkbUnknown ? OD_AXIS_EITHER : (od_axis)od_answer_integer(&found, 0, 3);
        column->m = column->shape == wkbUnknown ? OD_AXIS_EITHER : (od_axis)od_answer_integer(&found, 0, 4);
        column->crs = crs_of_table(target);
    }
    return OGRDELTA_OK;
}

od_status od_geopackage_make_table(od_target *target, const char *fid, const od_field *geometry,
                                   od_error *error)
{
    od_gdal_errors catcher;
    OGRwkbGeometryType shape = wkbNone;
    /* GDAL makes no layer whose name starts with punctuation, but renames one so. */
    bool awkward = (unsigned char)*target->name < 0x80 && !isalnum((unsigned char)*target->name);
    char **options = CSLSetNameValue(CSLSetNameValue(NULL, "FID", fid), "SPATIAL_INDEX", "NO");
    if (geometry) {
        options = CSLSetNameValue(options, "GEOMETRY_NAME", geometry->name);
        bool mixed = geometry->z == OD_AXIS_EITHER || geometry->m == OD_AXIS_EITHER;
        shape = mixed ? wkbUnknown : OGR_GT_SetModifier(geometry->shape, (int)geometry->z, (int)geometry->m);
    }
    od_gdal_errors_begin(&catcher, NULL, target->db->label);
    OGRSpatialReferenceH system = od_crs_system(geometry ? geometry->crs : NULL);
    OGRLayerH layer = GDALDatasetCreateLayer(
        od_sqlite_of(target->db)->dataset, awkward ? "ogrdelta_draft" : target->name, system, shape, options);
    bool made = layer && OGR_L_SyncToDisk(layer) == OGRERR_NONE &&
                (!awkward || OGR_L_Rename(layer, target->name) == OGRERR_NONE);
    if (system)
        OSRRelease(system);
    CSLDestroy(options);
    return od_gdal_errors_end(&catcher,
                              made ? OGRDELTA_OK
                                   : od_fail(error, "%s: cannot make the table %s: %s", target->db->label,
                                             target->name,
                                             od_gdal_errors_reason(&catcher, "GDAL gives no reason")),
                              error);
}

static od_status record_axis(od_target *target, const char *axis, const bool seen[2], od_error *error)
{
    const char *sql =
        od_arena_printf(&target->db->arena,
                        "UPDATE gpkg_geometry_columns SET %s = 2 WHERE lower(table_name) = lower($1) "
                        "AND (%s = 0 AND %d OR %s = 1 AND %d)",
                        axis, axis, seen[1], axis, seen[0]);
    return OD_ASK(target->db, NULL, error, sql, target->name);
}

/* Curves and surfaces are extensions of the format. */
static od_status register_shape(od_target *target, const od_field *column, OGRwkbGeometryType shape,
                                od_error *error)
{
    OD_TRY(od_database_run(
        target->db, error,
        "CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, extension_name "
        "TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL, CONSTRAINT ge_tce UNIQUE "
        "(table_name, column_name, extension_name))"));
    return OD_ASK(target->db, NULL, error,
                  "INSERT OR IGNORE INTO gpkg_extensions VALUES ($1, $2, 'gpkg_geom_' || $3, "
                  "'http://www.geopackage.org/spec120/#extension_geometry_types', 'read-write')",
                  target->name, column->name, od_shape_name(shape));
}

enum { INDEX_TYPE, INDEX_NAME, INDEX_SQL };

od_status od_geopackage_suspend_index(od_target *target, od_error *error)
{
    od_database *db = target->db;
    od_answer *parts = &target->index_sql;
    OD_TRY(OD_ASK(
        db, parts, error,
        "SELECT type, name, sql FROM sqlite_master, (SELECT 'rtree_' || table_name || '_' || column_name AS "
        "tree"
        " FROM gpkg_geometry_columns WHERE lower(table_name) = lower($1)) WHERE type = 'table' AND name = "
        "tree"
        " OR type = 'trigger' AND lower(tbl_name) = lower($1) AND instr(name, tree || '_') = 1 ORDER BY type",
        target->name));
    if (strcmp(od_answer_at(parts, 0, INDEX_TYPE), "table") != 0)
        parts->rows = 0;
    for (size_t i = 1; i < parts->rows; i++)
        OD_TRY(od_database_run(db, error, "DROP TRIGGER %s",
                               od_database_quote(db, od_answer_at(parts, i, INDEX_NAME))));
    return OGRDELTA_OK;
}

/* Whether an entry of the R-tree, as `entry`, is not the box of a row. It is rounded outwards, to floats. */
static const char *is_stale(od_target *target, const char *column)
{
    const char *fits = "true";
    for (const char *const *side = (const char *[]){"minx", "maxx", "miny", "maxy", NULL}; *side; side++)
        fits = od_arena_printf(&target->db->arena,
                               "%s AND %s(entry.%s - ST_%s(own.%s)) BETWEEN 0 AND 3e-7 * abs(entry.%s)", fits,
                               (*side)[1] == 'i' ? "-" : "", *side, *side, column, *side);
    return od_arena_printf(&target->db->arena,
                           "NOT EXISTS (SELECT 1 FROM %s AS own WHERE own._rowid_ = entry.id AND %s)",
                           target->sql, fits);
}

/* Taking an entry out costs more than putting one in, so if a sample is largely stale, all go at once. */
static od_status resume_index(od_target *target, const char *column, od_error *error)
{
    od_database *db = target->db;
    const od_answer *parts = &target->index_sql;
    od_answer anew;
    if (!parts->rows)
        return OGRDELTA_OK;
    const char *tree = od_database_quote(db, od_answer_at(parts, 0, INDEX_NAME)),
               *stale = is_stale(target, column);
    OD_TRY(OD_ASK(
        db, &anew, error,
        od_arena_printf(&db->arena, "SELECT avg(%s) > 0.3 FROM %s AS entry WHERE id %% 61 = 1", stale, tree),
        NULL));
    bool drops = od_answer_integer(&anew, 0, 0);
    OD_TRY(drops ? od_database_run(db, error, "DROP TABLE %s", tree)
                 : od_database_run(db, error, "DELETE FROM %s AS entry WHERE %s", tree, stale));
    for (size_t i = !drops; i < parts->rows; i++)
        OD_TRY(od_database_run(db, error, "%s", od_answer_at(parts, i, INDEX_SQL)));
    return od_database_run(
        db, error,
        "INSERT INTO %s SELECT _rowid_, ST_MinX(%s), ST_MaxX(%s), ST_MinY(%s), ST_MaxY(%s) FROM %s "
        "WHERE _rowid_ NOT IN (SELECT rowid FROM %s) AND NOT ST_IsEmpty(%s)",
        tree, column, column, column, column, target->sql,
        od_database_quote(db, od_arena_printf(&db->arena, "%s_rowid", od_answer_at(parts, 0, INDEX_NAME))),
        column);
}

static od_status record_geometry(od_target *target, const od_field *column, od_error *error)
{
    const char *name = od_database_quote(target->db, column->name);
    OD_TRY(resume_index(target, name, error));
    OD_TRY(record_axis(target, "z", target->seen_z, error));
    OD_TRY(record_axis(target, "m", target->seen_m, error));
    for (unsigned shape = wkbCircularString; shape <= wkbTriangle; shape++)
        if (target->seen_shapes >> shape & 1)
            OD_TRY(register_shape(target, column, (OGRwkbGeometryType)shape, error));
    const char *sql =
        od_arena_printf(&target->db->arena,
                        "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (SELECT min(ST_MinX(%s)), "
                        "min(ST_MinY(%s)), max(ST_MaxX(%s)), max(ST_MaxY(%s)) FROM %s) "
                        "WHERE lower(table_name) = lower($1)",
                        name, name, name, name, target->sql);
    return OD_ASK(target->db, NULL, error, sql, target->name);
}

od_status od_geopackage_update_metadata(od_target *target, od_error *error)
{
    bool counted = false;
    for (size_t i = 0; i < target->column_count; i++)
        if (target->columns[i].storage == OD_AS_GEOMETRY)
            OD_TRY(record_geometry(target, &target->columns[i], error));
    OD_TRY(OD_ASK(target->db, NULL, error,
                  "UPDATE gpkg_contents SET last_change = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') "
                  "WHERE lower(table_name) = lower($1)",
                  target->name));
    OD_TRY(od_sqlite_has_table(target, "gpkg_ogr_contents", &counted, error));
    if (!counted)
        return OGRDELTA_OK;
    const char *sql =
        od_arena_printf(&target->db->arena,
                        "UPDATE gpkg_ogr_contents SET feature_count = (SELECT count(*) FROM %s) "
                        "WHERE lower(table_name) = lower($1)",
                        target->sql);
    return OD_ASK(target->db, NULL, error, sql, target->name);
}
