#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <gdal.h>
#include <math.h>
#include <ogr_api.h>

#include "crs/crs.h"
#include "unit.h"

#define UTM_32 "+proj=utm +zone=32 +ellps=GRS80 +units=m"
#define KRUEGER_3                                                                                            \
    "+proj=tmerc +lon_0=9 +x_0=3500000 +ellps=bessel +towgs84=598.1,73.7,418.2,0.202,0.045,-2.455,6.7"

static od_arena arena;
static od_error error;

static const char *crs(const char *text)
{
    const char *wkt = NULL;
    if (od_crs_parse(text, &arena, &wkt, &error) != OGRDELTA_OK)
        fail_msg("%s", error.message);
    return wkt;
}

static void parsing_takes_codes_and_refuses_guesses(void **state)
{
    static const char *const wrong[] = {"",
                                        "foo",
                                        "EPSG:999999",
                                        "EPSG:5703",
                                        "https://example.invalid/25832.wkt",
                                        "/vsicurl/https://example.invalid/a.prj"};
    (void)state;
    assert_string_equal(od_crs_label(crs(" 25832 "), &arena), "EPSG:25832");
    assert_string_equal(od_crs_label(crs("http://www.opengis.net/def/crs/EPSG/0/3035"), &arena), "EPSG:3035");
    assert_string_equal(od_crs_label(crs("WGS84"), &arena), "EPSG:4326");
    assert_non_null(strstr(od_crs_label(crs(UTM_32), &arena), "+zone=32"));
    for (size_t i = 0; i < OD_COUNT(wrong); i++) {
        const char *wkt;
        assert_int_equal(od_crs_parse(wrong[i], &arena, &wkt, &error), OGRDELTA_USAGE);
        assert_non_null(strstr(error.message, wrong[i]));
    }
}

static void units_are_metres_or_degrees(void **state)
{
    (void)state;
    od_crs_units degrees = od_crs_units_of(crs("EPSG:4979")), feet = od_crs_units_of(crs("EPSG:3435"));
    assert_true(degrees.known && degrees.angular && degrees.size == 1);
    assert_true(feet.known && !feet.angular && fabs(feet.size - 1200.0 / 3937) < 1e-12);
    assert_true(fabs(od_crs_units_of(crs("EPSG:4807")).size - 0.9) < 1e-12);
    assert_true(od_crs_units_of(crs("EPSG:25832+5703")).size == 1);
    assert_false(od_crs_units_of(NULL).known);
}

/* What a format gives back for `wkt`. */
static const char *through(const char *driver, const char *extension, const char *wkt)
{
    const char *path = od_arena_printf(&arena, "/vsimem/crs/a.%s", extension);
    char point[] = "POINT (1 2)", *text = point;
    OGRGeometryH geometry = NULL;
    OGRSpatialReferenceH system = od_crs_system(wkt);
    VSIMkdir("/vsimem/crs", 0755);
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName(driver), path, 0, 0, 0, GDT_Unknown, NULL);
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, "a", system, wkbPoint, NULL);
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    OGR_G_CreateFromWkt(&text, system, &geometry);
    OGR_F_SetGeometryDirectly(feature, geometry);
    assert_int_equal(OGR_L_CreateFeature(layer, feature), OGRERR_NONE);
    OGR_F_Destroy(feature);
    GDALClose(dataset);
    if (system)
        OSRRelease(system);
    dataset = GDALOpenEx(path, GDAL_OF_VECTOR, NULL, NULL, NULL);
    const char *back = od_crs_of(OGR_L_GetSpatialRef(GDALDatasetGetLayer(dataset, 0)), &arena);
    GDALClose(dataset);
    VSIRmdirRecursive("/vsimem/crs");
    return back;
}

static const char *in_dialect(const char *wkt, const char *format)
{
    const char *const options[] = {format, NULL};
    char *text = NULL;
    OGRSpatialReferenceH system = od_crs_system(wkt);
    assert_int_equal(OSRExportToWktEx(system, &text, options), OGRERR_NONE);
    const char *back = crs(text);
    CPLFree(text);
    OSRRelease(system);
    return back;
}

static void every_format_gives_back_the_same_crs(void **state)
{
    static const char *const systems[] = {"EPSG:25832",      "EPSG:4326",  "EPSG:4258", "EPSG:31467",
                                          "EPSG:3035",       "EPSG:2180",  "EPSG:3435", "EPSG:3857",
                                          "EPSG:2056",       "EPSG:27700", "EPSG:5514", "EPSG:27572",
                                          "EPSG:25832+5783", UTM_32,       KRUEGER_3};
    /* GeoJSON and GML can only name a code. Parquet holds PROJJSON, and PostGIS a code or WKT1. */
    static const char *const formats[][2] = {{"GPKG", "gpkg"},       {"ESRI Shapefile", "shp"},
                                             {"OpenFileGDB", "gdb"}, {"FlatGeobuf", "fgb"},
                                             {"GeoJSON", "geojson"}, {"GML", "gml"}};
    (void)state;
    for (size_t i = 0; i < OD_COUNT(systems); i++) {
        const char *wkt = crs(systems[i]), *spellings[OD_COUNT(formats) + 4] = {wkt};
        size_t count = 1;
        char *json = NULL;
        OGRSpatialReferenceH system = od_crs_system(wkt);
        assert_int_equal(OSRExportToPROJJSON(system, &json, NULL), OGRERR_NONE);
        spellings[count++] = crs(json);
        CPLFree(json);
        OSRRelease(system);
        spellings[count++] = in_dialect(wkt, "FORMAT=WKT1");
        spellings[count++] = in_dialect(wkt, "FORMAT=WKT1_ESRI");
        for (size_t j = 0; j < (strchr(systems[i], '+') ? 4 : OD_COUNT(formats)); j++)
            spellings[count++] = through(formats[j][0], formats[j][1], wkt);
        for (size_t a = 0; a < count; a++)
            for (size_t b = 0; b < a; b++)
                if (!od_crs_same(spellings[a], spellings[b]))
                    fail_msg("%s, spellings %zu and %zu", systems[i], a, b);
    }
}

static void spellings_are_the_same_and_neighbours_are_not(void **state)
{
    static const struct {
        const char *a, *b;
        bool same;
    } pairs[] = {
        {"EPSG:4326", "OGC:CRS84", true},
        {"EPSG:4979", "OGC:CRS84", true},
        {"EPSG:4326", "+proj=longlat +datum=WGS84", true},
        {"EPSG:25832", "EPSG:3044", true},
        {"EPSG:25832", "EPSG:25832+5783", true},
        {"EPSG:25832", UTM_32, true},
        {"EPSG:25832", UTM_32 " +towgs84=0,0,0", true},
        {"EPSG:31467", "EPSG:5677", true},
        {"EPSG:31467", KRUEGER_3, true},
        {"EPSG:25832", "EPSG:25833", false},
        {"EPSG:25832", "EPSG:32632", false},
        {"EPSG:25832", "EPSG:4647", false},
        {"EPSG:25832", "EPSG:4258", false},
        {"EPSG:32632", UTM_32, false},
        {"EPSG:25832", UTM_32 " +towgs84=-199.87,74.79,246.62", false},
        {"EPSG:25832", "+proj=tmerc +lon_0=9 +k=0.9996 +x_0=500000.001 +ellps=GRS80", false},
        {"EPSG:4258", "EPSG:4326", false},
        {"EPSG:4258", "EPSG:4269", false},
        {"EPSG:3435", "EPSG:26971", false},
        {"EPSG:3857", "EPSG:3395", false},
        {"EPSG:4807", "EPSG:4275", false},
        {"LOCAL_CS[\"site\",UNIT[\"metre\",1]]", "EPSG:25832", false},
    };
    (void)state;
    for (size_t i = 0; i < OD_COUNT(pairs); i++)
        if (od_crs_same(crs(pairs[i].a), crs(pairs[i].b)) != pairs[i].same ||
            od_crs_same(crs(pairs[i].b), crs(pairs[i].a)) != pairs[i].same)
            fail_msg("%s against %s", pairs[i].a, pairs[i].b);
    assert_true(od_crs_same(NULL, NULL));
    assert_false(od_crs_same(crs("EPSG:4326"), NULL));
    assert_null(through("GPKG", "gpkg", NULL));
}

static const char *pin(const char *from, const char *to, od_box area)
{
    od_operations pinned = {0};
    const char *pipeline = NULL;
    if (od_operations_pin(&pinned, &arena, crs(from), crs(to), area, &pipeline, &error) != OGRDELTA_OK)
        fail_msg("%s", error.message);
    return pipeline;
}

/* The moved geometry as WKT with ten digits, or the error. */
static const char *move(const char *from, const char *to, const char *wkt)
{
    OGRGeometryH geometry = NULL;
    od_projector *projector = NULL;
    char *text = (char *)wkt;
    uint8_t bytes[512];
    assert_int_equal(OGR_G_CreateFromWkt(&text, NULL, &geometry), OGRERR_NONE);
    OGR_G_ExportToIsoWkb(geometry, wkbNDR, bytes);
    od_span wkb = {bytes, (size_t)OGR_G_WkbSize(geometry)};
    OGR_G_DestroyGeometry(geometry);
    assert_int_equal(od_projector_new(pin(from, to, od_wkb_box(wkb)), &projector, &error), OGRDELTA_OK);
    od_status status = od_projector_move(projector, &wkb, &arena, &error);
    od_projector_free(projector);
    if (status != OGRDELTA_OK)
        return error.message;
    assert_ptr_not_equal(wkb.data, bytes);
    assert_int_equal(OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size), OGRERR_NONE);
    OGR_G_ExportToIsoWkt(geometry, &text);
    const char *moved = od_arena_text(&arena, text);
    CPLFree(text);
    OGR_G_DestroyGeometry(geometry);
    return moved;
}

static void geometry_moves_in_gis_order(void **state)
{
    (void)state;
    assert_string_equal(move("EPSG:4258", "EPSG:25832", "POINT (9 0)"), "POINT (500000 0)");
    assert_string_equal(move("EPSG:4258", "EPSG:3035", "POINT M (10 52 7)"), "POINT M (4321000 3210000 7)");
    assert_string_equal(move("EPSG:25832", "EPSG:4647",
                             "GEOMETRYCOLLECTION (POINT EMPTY,LINESTRING (500000 0,500000.5 1.5))"),
                        "GEOMETRYCOLLECTION (POINT EMPTY,LINESTRING (32500000 0,32500000.5 1.5))");
    assert_string_equal(move("EPSG:4258", "EPSG:25832", "POLYGON EMPTY"), "POLYGON EMPTY");
    assert_non_null(
        strstr(move("EPSG:4258", "EPSG:25832", "POINT (500000 5500000)"), "(500000 5500000) cannot"));
}

static void z_moves_and_m_does_not(void **state)
{
    (void)state;
    assert_string_equal(move("EPSG:4269+6360", "EPSG:4269+5703", "POINT ZM (-88 42 3937 3937)"),
                        "POINT ZM (-88 42 1200 3937)");
    assert_string_equal(move("EPSG:4258", "EPSG:25832", "POINT Z (9 0 5)"), "POINT Z (500000 0 5)");
}

static void the_area_chooses_the_operation(void **state)
{
    (void)state;
    assert_string_not_equal(pin("EPSG:4230", "EPSG:4326", (od_box){33, 35, 33, 35}),
                            pin("EPSG:4230", "EPSG:4326", (od_box){9, 56, 10, 57}));
    assert_non_null(strstr(pin("EPSG:31467", "EPSG:25832", OD_NO_BOX), "+proj=pipeline"));
}

static void a_pinned_operation_is_found_by_any_spelling(void **state)
{
    od_operations pinned = {0};
    const char *from = crs("EPSG:4326"), *to = crs("EPSG:3435"), *pipeline = NULL;
    (void)state;
    assert_int_equal(od_operations_pin(&pinned, &arena, from, to, OD_NO_BOX, &pipeline, &error), OGRDELTA_OK);
    assert_string_equal(od_operations_find(&pinned, crs("OGC:CRS84"), to), pipeline);
    assert_null(od_operations_find(&pinned, crs("EPSG:4258"), to));
    assert_int_equal(od_operations_pin(&pinned, &arena, crs("LOCAL_CS[\"site\",UNIT[\"metre\",1]]"), to,
                                       OD_NO_BOX, &pipeline, &error),
                     OGRDELTA_FAILED);
    assert_int_equal(pinned.count, 1);
}

static void a_missing_grid_is_an_error(void **state)
{
    od_projector *projector = NULL;
    (void)state;
    assert_int_equal(od_projector_new("+proj=hgridshift +grids=absent.tif", &projector, &error),
                     OGRDELTA_FAILED);
    assert_non_null(strstr(error.message, "absent.tif"));
    assert_null(projector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing_takes_codes_and_refuses_guesses),
        cmocka_unit_test(units_are_metres_or_degrees),
        cmocka_unit_test(every_format_gives_back_the_same_crs),
        cmocka_unit_test(spellings_are_the_same_and_neighbours_are_not),
        cmocka_unit_test(geometry_moves_in_gis_order),
        cmocka_unit_test(z_moves_and_m_does_not),
        cmocka_unit_test(the_area_chooses_the_operation),
        cmocka_unit_test(a_pinned_operation_is_found_by_any_spelling),
        cmocka_unit_test(a_missing_grid_is_an_error),
    };
    GDALAllRegister();
    CPLSetConfigOption("OGR_WKT_PRECISION", "10");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    od_arena_free(&arena);
    return failures;
}
