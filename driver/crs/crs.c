#include "crs/crs.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>
#include <proj_experimental.h>
#include <stdatomic.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/ascii.h"
#include "crs/proj_context.h"

/* WKT2 writes a coordinate epoch around the CRS. Older releases of PROJ cannot read that. */
#define BEFORE_CRS "COORDINATEMETADATA["
#define BEFORE_EPOCH ",EPOCH["

double od_crs_epoch(const char *crs, od_span *wkt)
{
    const char *last = STARTS_WITH(crs, BEFORE_CRS) ? strrchr(crs, ',') : NULL;
    *wkt = od_span_of(crs);
    if (!last || !STARTS_WITH(last, BEFORE_EPOCH))
        return 0;
    crs += strlen(BEFORE_CRS);
    *wkt = (od_span){(const uint8_t *)crs, (size_t)(last - crs)};
    return CPLAtof(last + strlen(BEFORE_EPOCH));
}

PJ *od_proj_create(PJ_CONTEXT *context, const char *crs)
{
    od_span wkt;
    od_crs_epoch(crs, &wkt);
    char *text = od_format("%.*s", (int)wkt.size, wkt.data);
    PJ *created = text ? proj_create(context, text) : NULL;
    free(text);
    return created;
}

static const char *export_wkt(OGRSpatialReferenceH system, od_arena *arena)
{
    static const char *const options[] = {"FORMAT=WKT2_2019", "MULTILINE=NO", NULL};
    char *wkt = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    bool done = OSRExportToWktEx(system, &wkt, options) == OGRERR_NONE && wkt && *wkt;
    CPLPopErrorHandler();
    const char *copy = done ? od_arena_text(arena, wkt) : NULL;
    double epoch = OSRGetCoordinateEpoch(system);
    if (copy && epoch > 0)
        copy = od_arena_printf(arena, BEFORE_CRS "%s" BEFORE_EPOCH "%s]]", copy, CPLSPrintf("%.10g", epoch));
    CPLFree(wkt);
    return copy;
}

/* GDAL resolves the OGC's own URLs from its database, and fetches any other. */
static bool needs_network(const char *text)
{
    static const char *const known[] = {"http://opengis.net/def/crs", "https://opengis.net/def/crs",
                                        "http://www.opengis.net/def/crs", "https://www.opengis.net/def/crs"};
    if (STARTS_WITH_CI(text, "ESRI::"))
        text += strlen("ESRI::");
    text += strspn(text, " \t\r\n");
    for (size_t i = 0; i < OD_COUNT(known); i++)
        if (STARTS_WITH_CI(text, known[i]))
            return false;
    return STARTS_WITH_CI(text, "http://") || STARTS_WITH_CI(text, "https://") || strstr(text, "/vsi");
}

/* PROJ answers a bare word with any system whose name holds it: "foo" gives Amersfoort. */
static bool is_guess(const char *text, OGRSpatialReferenceH system)
{
    static const char *const short_names[] = {"WGS84", "WGS72", "NAD27", "NAD83", "CRS84", NULL};
    const char *name = OSRGetName(system);
    return !strpbrk(text, ":[({<+/=") && CSLFindString((CSLConstList)short_names, text) < 0 &&
           !(name && EQUAL(name, text));
}

od_status od_crs_parse(const char *text, od_arena *arena, const char **crs, od_error *error)
{
    const char *input = od_arena_copy(arena, od_trim(od_span_of(text)));
    const char *at = strrchr(input, '@');
    double epoch = at && CPLGetValueType(at + 1) != CPL_VALUE_STRING ? CPLAtof(at + 1) : 0;
    if (epoch > 0)
        input = od_arena_printf(arena, "%.*s", (int)(at - input), input);
    if (*input && !input[strspn(input, "0123456789")])
        input = od_arena_printf(arena, "EPSG:%s", input);
    if (needs_network(input))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the CRS \"%s\" would have to be fetched; write a code such as EPSG:25832, or WKT",
                          text);
    OGRSpatialReferenceH system = OSRNewSpatialReference(NULL);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    bool known = *input && OSRSetFromUserInput(system, input) == OGRERR_NONE && !is_guess(input, system) &&
                 (!OSRIsVertical(system) || OSRIsCompound(system));
    CPLPopErrorHandler();
    if (epoch > 0)
        OSRSetCoordinateEpoch(system, epoch);
    *crs = known ? export_wkt(system, arena) : NULL;
    OSRRelease(system);
    OD_TRY(od_arena_check(arena, error));
    if (!*crs)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "\"%s\" is not a known horizontal CRS; write a code such as EPSG:25832, WKT or a "
                          "PROJ string",
                          text);
    return OGRDELTA_OK;
}

const char *od_crs_of(OGRSpatialReferenceH system, od_arena *arena)
{
    /* The spellings with underscores are what a Shapefile makes of them. */
    static const char *const undefined[] = {
        "Undefined geographic SRS",     "Undefined Cartesian SRS", "Undefined SRS",
        "GCS_Undefined_geographic_SRS", "Undefined_Cartesian_SRS", NULL};
    const char *name = system ? OSRGetName(system) : NULL;
    if (!system || (name && CSLFindString((CSLConstList)undefined, name) >= 0))
        return NULL;
    return export_wkt(system, arena);
}

OGRSpatialReferenceH od_crs_system(const char *crs)
{
    if (!crs)
        return NULL;
    od_span wkt;
    double epoch = od_crs_epoch(crs, &wkt);
    char *text = od_format("%.*s", (int)wkt.size, wkt.data);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRSpatialReferenceH system = text ? OSRNewSpatialReference(text) : NULL;
    CPLPopErrorHandler();
    free(text);
    if (system) {
        OSRSetAxisMappingStrategy(system, OAMS_TRADITIONAL_GIS_ORDER);
        OSRSetCoordinateEpoch(system, epoch);
    }
    return system;
}

static const char *code_of(OGRSpatialReferenceH system, const char *node, od_arena *arena)
{
    const char *authority = od_arena_text(arena, OSRGetAuthorityName(system, node));
    const char *code = OSRGetAuthorityCode(system, node);
    return authority && code ? od_arena_printf(arena, "%s:%s", authority, code) : NULL;
}

const char *od_crs_label(const char *crs, od_arena *arena)
{
    OGRSpatialReferenceH system = od_crs_system(crs);
    if (!system)
        return crs ? "an unreadable CRS" : "no CRS";
    const char *label = code_of(system, NULL, arena);
    if (!label && OSRIsCompound(system)) {
        const char *horizontal = code_of(system, OSRIsProjected(system) ? "PROJCS" : "GEOGCS", arena);
        const char *vertical = code_of(system, "VERT_CS", arena);
        label = horizontal && vertical ? od_arena_printf(arena, "%s+%s", horizontal, vertical) : NULL;
    }
    label = label ? label : od_arena_text(arena, OSRGetName(system));
    if (!label || EQUAL(label, "unknown")) {
        char *definition = NULL;
        CPLPushErrorHandler(CPLQuietErrorHandler);
        bool done = OSRExportToProj4(system, &definition) == OGRERR_NONE;
        CPLPopErrorHandler();
        label = done ? od_arena_copy(arena, od_trim(od_span_of(definition))) : "an unnamed CRS";
        CPLFree(definition);
    }
    if (OSRGetCoordinateEpoch(system) > 0)
        label = od_arena_printf(arena, "%s@%s", label, CPLSPrintf("%.10g", OSRGetCoordinateEpoch(system)));
    OSRRelease(system);
    return label;
}

const char *od_crs_spelt(const char *crs, od_arena *arena)
{
    od_error ignored;
    const char *label = od_crs_label(crs, arena), *parsed = NULL;
    bool same = od_crs_parse(label, arena, &parsed, &ignored) == OGRDELTA_OK && od_crs_same(crs, parsed);
    return same ? label : crs;
}

static od_crs_units find_units(const char *crs)
{
    OGRSpatialReferenceH system = od_crs_system(crs);
    if (!system)
        return (od_crs_units){0};
    od_crs_units units = {.angular = OSRIsGeographic(system)};
    units.size =
        units.angular ? proj_todeg(OSRGetAngularUnits(system, NULL)) : OSRGetLinearUnits(system, NULL);
    if (fabs(units.size - 1) < 1e-12) /* WKT rounds the degree */
        units.size = 1;
    units.known = units.size > 0;
    OSRRelease(system);
    return units;
}

/* The layers of a dataset mostly ask about one CRS, which takes longer to parse than a small layer to hash.
 */
od_crs_units od_crs_units_of(const char *crs)
{
    static _Thread_local uint64_t last_hash;
    static _Thread_local od_crs_units last;
    uint64_t hash = crs ? XXH64(crs, strlen(crs), 0) : 0;
    if (hash != last_hash || !last.known)
        last = find_units(crs);
    last_hash = hash;
    return last;
}

/* One of two systems that are being compared. */
typedef struct side {
    PJ *whole, *horizontal, *datum, *from_degrees;
} side;

static side side_open(PJ_CONTEXT *context, const char *crs)
{
    side opened = {.whole = od_proj_create(context, crs)};
    opened.horizontal = opened.whole ? od_proj_horizontal(context, opened.whole) : NULL;
    PJ *geodetic = opened.horizontal ? proj_crs_get_geodetic_crs(context, opened.horizontal) : NULL;
    if (geodetic) {
        opened.datum = proj_crs_get_datum_forced(context, geodetic);
        opened.from_degrees = od_proj_from_degrees(context, opened.horizontal);
    }
    proj_destroy(geodetic);
    return opened;
}

static void side_close(side *closed)
{
    proj_destroy(closed->from_degrees);
    proj_destroy(closed->datum);
    proj_destroy(closed->horizontal);
    proj_destroy(closed->whole);
}

static bool near(double a, double b, double margin)
{
    return fabs(a - b) <= margin + 1e-11 * fabs(a);
}

/* Formats rename methods, reorder parameters and round them, so the projections are compared by what they
 * do to points all over the globe. */
static bool same_projection(const side *a, const side *b)
{
    double margin = proj_get_type(a->horizontal) == PJ_TYPE_PROJECTED_CRS ? 1e-5 : 1e-10;
    int compared = 0;
    for (int longitude = -173; longitude < 180; longitude += 30) {
        for (int latitude = -71; latitude < 80; latitude += 29) {
            PJ_COORD point = proj_coord(longitude, latitude, 0, HUGE_VAL);
            PJ_XY left = proj_trans(a->from_degrees, PJ_FWD, point).xy;
            PJ_XY right = proj_trans(b->from_degrees, PJ_FWD, point).xy;
            if (!isfinite(left.x + left.y + right.x + right.y) || fabs(left.x) + fabs(left.y) > 2e8)
                continue;
            if (!near(left.x, right.x, margin) || !near(left.y, right.y, margin))
                return false;
            compared++;
        }
    }
    return compared > 1;
}

typedef struct earth_shape {
    double major, minor, meridian;
} earth_shape;

static earth_shape earth_shape_of(PJ_CONTEXT *context, const PJ *crs)
{
    earth_shape found = {NAN, NAN, NAN};
    double radians = NAN;
    PJ *ellipsoid = proj_get_ellipsoid(context, crs), *meridian = proj_get_prime_meridian(context, crs);
    if (ellipsoid && meridian) {
        proj_ellipsoid_get_parameters(context, ellipsoid, &found.major, &found.minor, NULL, NULL);
        proj_prime_meridian_get_parameters(context, meridian, &found.meridian, &radians, NULL);
    }
    proj_destroy(ellipsoid);
    proj_destroy(meridian);
    found.meridian *= radians;
    return found;
}

/* The minor axes of GRS 80 and WGS 84 differ by 0.1 mm. */
static bool same_earth_shape(PJ_CONTEXT *context, const side *a, const side *b)
{
    earth_shape left = earth_shape_of(context, a->horizontal), right = earth_shape_of(context, b->horizontal);
    return fabs(left.major - right.major) < 1e-5 && fabs(left.minor - right.minor) < 1e-5 &&
           fabs(left.meridian - right.meridian) < 1e-9;
}

bool od_proj_is_unnamed(const PJ *datum)
{
    const char *name = proj_get_name(datum);
    return !name || od_find_any_case(name, "unknown") || od_find_any_case(name, "unnamed") ||
           STARTS_WITH_CI(name, "Not specified") || STARTS_WITH_CI(name, "Not_specified");
}

/* Whether a datum shift that is bound to either system puts it elsewhere than the other. The shifts that are
 * published for one datum differ by some metres. */
static bool shifted_apart(PJ_CONTEXT *context, const side *a, const side *b)
{
    if (proj_get_type(a->whole) != PJ_TYPE_BOUND_CRS && proj_get_type(b->whole) != PJ_TYPE_BOUND_CRS)
        return false;
    double west = 10, south = 45, east = 10, north = 45;
    if (!proj_get_area_of_use(context, a->horizontal, &west, &south, &east, &north, NULL))
        proj_get_area_of_use(context, b->horizontal, &west, &south, &east, &north, NULL);
    double longitude = west <= east ? (west + east) / 2 : west;
    PJ_COORD point = proj_trans(a->from_degrees, PJ_FWD, proj_coord(longitude, (south + north) / 2, 0, 0));
    PJ *operation = od_proj_between(context, a->whole, b->whole);
    PJ_COORD moved = operation ? proj_trans(operation, PJ_FWD, point) : point;
    proj_destroy(operation);
    double distance = hypot(moved.xy.x - point.xy.x, moved.xy.y - point.xy.y);
    return isfinite(distance) &&
           distance > (proj_get_type(a->horizontal) == PJ_TYPE_PROJECTED_CRS ? 20 : 2e-4);
}

bool od_proj_same_code(const PJ *a, const PJ *b)
{
    const char *left = proj_get_id_code(a, 0), *right = proj_get_id_code(b, 0);
    return left && right && EQUAL(left, right) &&
           EQUAL(proj_get_id_auth_name(a, 0), proj_get_id_auth_name(b, 0));
}

static bool same_datum(PJ_CONTEXT *context, const side *a, const side *b)
{
    /* EPSG renames datums, so one code may come with two names. */
    if (od_proj_same_code(a->horizontal, b->horizontal))
        return true;
    if (od_proj_is_unnamed(a->datum) || od_proj_is_unnamed(b->datum))
        return same_earth_shape(context, a, b) && !shifted_apart(context, a, b);
    return proj_is_equivalent_to_with_ctx(context, a->datum, b->datum, PJ_COMP_EQUIVALENT);
}

static bool same_sides(PJ_CONTEXT *context, const side *a, const side *b)
{
    if (!a->horizontal || !b->horizontal)
        return false;
    bool equivalent = proj_is_equivalent_to_with_ctx(context, a->horizontal, b->horizontal,
                                                     PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS);
    if (!a->datum || !b->datum || !a->from_degrees || !b->from_degrees)
        return equivalent;
    if (equivalent && !od_proj_is_unnamed(a->datum) && !od_proj_is_unnamed(b->datum))
        return true;
    return same_datum(context, a, b) && (equivalent || same_projection(a, b));
}

enum { SAME_HORIZONTALLY = 1, SAME_HEIGHTS = 2, LIKENESS = 3 };

static unsigned likeness(const char *a, const char *b)
{
    /* Recent answers: a hash of the pair, with the answer in its lowest bits. PROJ takes milliseconds. */
    static _Atomic uint64_t answers[64];
    uint64_t pair = (XXH64(a, strlen(a), 0) + XXH64(b, strlen(b), 0)) & ~(uint64_t)LIKENESS;
    _Atomic uint64_t *slot = &answers[(pair >> 2) % OD_COUNT(answers)];
    uint64_t known = atomic_load(slot);
    if ((known ^ pair) <= LIKENESS)
        return known & LIKENESS;

    PJ_CONTEXT *context = od_proj_context();
    if (!context)
        return 0;
    bool ordered = strcmp(a, b) < 0;
    side left = side_open(context, ordered ? a : b), right = side_open(context, ordered ? b : a);
    unsigned found = same_sides(context, &left, &right) ? SAME_HORIZONTALLY : 0;
    if (found && !od_proj_heights_differ(context, left.whole, right.whole))
        found |= SAME_HEIGHTS;
    side_close(&left);
    side_close(&right);
    proj_context_destroy(context);
    atomic_store(slot, pair | found);
    return found;
}

bool od_crs_same_for(OGRwkbGeometryType shape, const char *a, const char *b)
{
    if (!a || !b || strcmp(a, b) == 0)
        return !a == !b;
    od_span unused;
    double left = od_crs_epoch(a, &unused), right = od_crs_epoch(b, &unused);
    bool flat = shape != wkbUnknown && !OGR_GT_HasZ(shape);
    return (!left || !right || left == right) && (likeness(a, b) & (flat ? SAME_HORIZONTALLY : SAME_HEIGHTS));
}

bool od_crs_same(const char *a, const char *b)
{
    return od_crs_same_for(wkbUnknown, a, b);
}
