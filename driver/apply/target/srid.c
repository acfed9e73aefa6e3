/* The table spatial_ref_sys, which PostGIS and SpatiaLite keep alike. */
#include <cpl_string.h>

#include "apply/target/target.h"
#include "crs/crs.h"

/* Numbers for systems that no authority has. */
#define OWN_SRIDS "srid BETWEEN 910000 AND 998999"
enum { FIRST_OWN_SRID = 910000 };

/* Of a row of auth_name, auth_srid and srtext from `column` on; or NULL. */
static const char *crs_of_row(od_database *db, const od_answer *answer, size_t row, size_t column)
{
    od_error ignored;
    const char *crs = NULL, *authority = od_answer_at(answer, row, column);
    const char *code = od_arena_printf(&db->arena, "%s:%s", authority, od_answer_at(answer, row, column + 1));
    const char *wkt = od_answer_at(answer, row, column + 2);
    if ((EQUAL(authority, "EPSG") || EQUAL(authority, "ESRI")) &&
        !od_crs_parse(code, &db->arena, &crs, &ignored))
        return crs;
    return strchr(wkt, '[') && !od_crs_parse(wkt, &db->arena, &crs, &ignored) ? crs : NULL;
}

od_status od_srid_resolve(od_database *db, od_field *column, od_error *error)
{
    od_answer found;
    if (column->srid <= 0)
        return OGRDELTA_OK;
    OD_TRY(OD_ASK(db, &found, error,
                  "SELECT auth_name, auth_srid, srtext FROM spatial_ref_sys WHERE srid = $1",
                  od_arena_printf(&db->arena, "%d", column->srid)));
    column->crs = crs_of_row(db, &found, 0, 0);
    return OGRDELTA_OK;
}

typedef struct spelling {
    const char *authority, *code, *proj, *wkt;
} spelling;

static void identify(OGRSpatialReferenceH system, od_arena *arena, spelling *out)
{
    int count = 0, *confidences = NULL;
    OGRSpatialReferenceH *matches =
        OSRGetAuthorityCode(system, NULL) ? NULL : OSRFindMatches(system, NULL, &count, &confidences);
    OGRSpatialReferenceH known = count ? matches[0] : system;
    const char *authority = OSRGetAuthorityName(known, NULL), *code = OSRGetAuthorityCode(known, NULL);
    if (authority && code && EQUAL(authority, "OGC") && EQUAL(code, "CRS84")) {
        authority = "EPSG";
        code = "4326";
    }
    bool numbered = authority && code && CPLGetValueType(code) == CPL_VALUE_INTEGER && strlen(code) < 9;
    out->authority = numbered ? od_arena_text(arena, authority) : "";
    out->code = numbered ? od_arena_text(arena, code) : "0";
    OSRFreeSRSArray(matches);
    CPLFree(confidences);
}

static spelling spell(const char *crs, od_arena *arena)
{
    spelling out = {.authority = "", .code = "0", .proj = "", .wkt = crs};
    char *proj = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRSpatialReferenceH system = od_crs_system(crs);
    if (system) {
        identify(system, arena, &out);
        if (OSRExportToProj4(system, &proj) == OGRERR_NONE)
            out.proj = od_arena_text(arena, proj);
        char *wkt = NULL; /* the older form fits PostGIS's 2,048 characters */
        if (OSRExportToWkt(system, &wkt) == OGRERR_NONE && od_crs_same(wkt, crs))
            out.wkt = od_arena_text(arena, wkt);
        CPLFree(wkt);
        OSRRelease(system);
    }
    CPLPopErrorHandler();
    CPLFree(proj);
    return out;
}

od_status od_srid_find(od_database *db, const char *crs, int *srid, od_error *error)
{
    od_answer found;
    spelling spelt = spell(crs, &db->arena);
    int next = FIRST_OWN_SRID;
    OD_TRY(OD_ASK(
        db, &found, error,
        "SELECT srid, auth_name, auth_srid, srtext FROM spatial_ref_sys WHERE (upper(auth_name) = $1 AND "
        "auth_srid = $2) OR " OWN_SRIDS " ORDER BY srid",
        spelt.authority, spelt.code));
    for (size_t row = 0; row < found.rows; row++) {
        const char *known = crs_of_row(db, &found, row, 1);
        *srid = (int)od_answer_integer(&found, row, 0);
        if (known && od_crs_same(known, crs))
            return OGRDELTA_OK;
        next = *srid >= next ? *srid + 1 : next;
    }
    *srid = next;
    return OD_ASK(db, NULL, error,
                  od_arena_printf(&db->arena,
                                  "INSERT INTO spatial_ref_sys (srid, auth_name, auth_srid, proj4text, "
                                  "srtext) VALUES (%d, 'ogrdelta', %d, $1, $2)",
                                  next, next),
                  spelt.proj, spelt.wkt);
}
