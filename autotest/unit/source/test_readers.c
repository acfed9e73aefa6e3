/* Each fast reader must give exactly the rows of GetNextFeature, for any number of threads. */
#include <math.h>
#include <sqlite3.h>

#include "base/field.h"
#include "reading.h"
#include "source/read/plain_records.h"

static uint64_t seed;

static uint64_t draw(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

#define PICK(array) ((array)[draw(OD_COUNT(array))])

static const od_column kinds[] = {
    {.type = OFTInteger},   {.type = OFTInteger, .subtype = OFSTBoolean},
    {.type = OFTInteger64}, {.type = OFTInteger, .subtype = OFSTInt16},
    {.type = OFTReal},      {.type = OFTReal, .subtype = OFSTFloat32},
    {.type = OFTString},    {.type = OFTString, .subtype = OFSTJSON},
    {.type = OFTDate},      {.type = OFTDateTime},
    {.type = OFTBinary},    {.type = OFTTime},
    {.type = OFTRealList},  {.type = OFTStringList},
};
enum { SIMPLE_KINDS = 11 };

static const char *const any_shapes[] = {
    "POINT(1.5 2)", "POINT Z(1 2 3)", "POINT M(1 2 4)", "POINT ZM(1 2 3 4)", "POINT EMPTY",
    "LINESTRING(0 0,1 1,2 0.1)", "LINESTRING Z(0 0 1,1 1 2)", "LINESTRING EMPTY", "POLYGON Z EMPTY",
    "POLYGON((0 0,9 0,9 9,0 0),(5 1,6 1,6 2,5 1))", "POLYGON M((0 0 1,9 0 2,9 9 3,0 0 1))",
    "MULTIPOINT(1 2,3 4)", "MULTIPOINT ZM(1 2 3 4)", "MULTILINESTRING((0 0,1 1))",
    "MULTILINESTRING((0 0,1 1),(2 2,3 3,4 5))", "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))",
    "MULTIPOLYGON EMPTY", "GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,1 1))", NULL,
    /* Parquet has none of these. */
    "CIRCULARSTRING(0 0,1 1,2 0)", "CURVEPOLYGON(COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,0 0)))",
    "TIN Z(((0 0 0,1 0 0,0 1 1,0 0 0)))"};
enum { LINEAR_SHAPES = 19 };
static const char *const areas[] = {"POLYGON((0 0,0 9,9 9,0 0))", NULL,
                                    "MULTIPOLYGON(((0 0,0 1,1 1,0 0)),((5 5,5 6,6 6,5 5)))"};

typedef struct recipe {
    int rows, columns;
    size_t kind_count;
    OGRwkbGeometryType shape;
    const char *const *shapes;
    size_t shape_count;
    int zone; /* of all datetimes, or -1 for any */
} recipe;

static void set_field(OGRFeatureH feature, int index, const od_column *kind, int zone)
{
    static const char *const texts[] = {"", " ", "a", "Köln", "[1]", "a longer text, with 'quotes'"};
    static const double reals[] = {0, -0.0, 0.1, 7, -1e30, 1e-30, 123456.789, NAN, INFINITY};
    static const int64_t wide[] = {0, -1, INT64_MAX, INT64_MIN + 1, 9007199254740993};
    static const int zones[] = {0, 100, 104, 78, 99, 101, 156};
    static const uint8_t bytes[] = {0, 1, 255, 0, 7};
    if (kind->type == OFTInteger)
        OGR_F_SetFieldInteger(feature, index,
                              kind->subtype == OFSTBoolean ? (int)draw(2) : (int)draw(65536) - 32768);
    else if (kind->type == OFTInteger64)
        OGR_F_SetFieldInteger64(feature, index, PICK(wide));
    else if (kind->type == OFTReal || kind->type == OFTRealList)
        OGR_F_SetFieldDouble(feature, index, kind->subtype == OFSTFloat32 ? (float)PICK(reals) : PICK(reals));
    else if (kind->type == OFTString || kind->type == OFTStringList)
        OGR_F_SetFieldString(feature, index, PICK(texts));
    else if (kind->type == OFTBinary)
        OGR_F_SetFieldBinary(feature, index, (int)draw(sizeof bytes + 1), bytes);
    else {
        /* Recipes with one zone are for Parquet, where GDAL errs by a second before 1970. */
        int64_t instant = (int64_t)draw(6000000000) * 1000 - (zone < 0 ? 1000000000000 : -86400000);
        od_moment at = od_moment_at(instant + (draw(2) ? (int64_t)draw(1000) : 0));
        OGR_F_SetFieldDateTimeEx(feature, index, at.year, at.month, at.day, at.hour, at.minute,
                                 (float)at.millis / 1000, zone < 0 ? PICK(zones) : zone);
    }
}

static void add_row(OGRLayerH layer, const recipe *how)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    bool blank = draw(50) == 0;
    for (int i = 0; i < how->columns && !blank; i++)
        if (draw(5))
            set_field(feature, i, &kinds[(size_t)i % how->kind_count], how->zone);
    char *wkt = blank ? NULL : (char *)how->shapes[draw(how->shape_count)];
    OGRGeometryH geometry = NULL;
    if (wkt)
        assert_int_equal(OGR_G_CreateFromWkt(&wkt, NULL, &geometry), OGRERR_NONE);
    OGR_F_SetGeometryDirectly(feature, geometry);
    assert_int_equal(OGR_L_CreateFeature(layer, feature), OGRERR_NONE);
    OGR_F_Destroy(feature);
}

static void generate(scene *s, const char *name, const recipe *how, const char *options)
{
    GDALDatasetH memory = GDALCreate(GDALGetDriverByName(GDAL_VERSION_NUM < 3110000 ? "Memory" : "MEM"), "",
                                     0, 0, 0, GDT_Unknown, NULL);
    OGRLayerH layer = GDALDatasetCreateLayer(memory, "parcels", NULL, how->shape, NULL);
    for (int i = 0; i < how->columns; i++) {
        od_column column = kinds[(size_t)i % how->kind_count];
        column.name = od_arena_printf(&s->arena, "c%d", i);
        OGRFieldDefnH field = od_field_of_column(&column);
        assert_int_equal(OGR_L_CreateField(layer, field, FALSE), OGRERR_NONE);
        OGR_Fld_Destroy(field);
    }
    for (int i = 0; i < how->rows; i++)
        add_row(layer, how);
    VSIUnlink(at(s, name));
    translate(s, name, memory, options);
    GDALClose(memory);
}

static const od_row_reader *reader_of(reading *r)
{
    od_cursor *cursor = NULL;
    od_batch batch;
    assert_ok(r->scene, od_source_begin(r->source, &r->pass, &r->scene->error));
    assert_ok(r->scene, od_cursor_open(r->source, &cursor, &r->scene->error));
    assert_ok(r->scene, od_cursor_next(cursor, &batch, &r->scene->error));
    const od_row_reader *reader = cursor->feed ? cursor->feed->reader : NULL;
    od_cursor_close(cursor);
    return reader;
}

/* The FID is a column too. Each round has other threads and other eager columns. */
static void assert_as_slow(scene *s, const char *name, const od_row_reader *reader, bool as_gdal)
{
    static const int threads[] = {1, 2, 5};
    static const char keys[] = "duplicates: {mode: deduplicate, order_by: [fid]}";
    reading slow, fast;
    open_slow(&slow, s, name, keys, as_gdal);
    reading_open(&fast, s, name, keys);
    assert_true(!as_gdal || reader_of(&slow) == &od_feature_reader);
    assert_ptr_equal(reader_of(&fast), reader);
    for (size_t round = 0; round < OD_COUNT(threads); round++) {
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            slow.eager[i] = fast.eager[i] = round == 0 || draw(3) > 0;
        slow.pass.eager_only = fast.pass.eager_only = round == 2;
        if (round != 1)
            assert_ok(s, reading_pass(&slow, 1));
        assert_ok(s, reading_pass(&fast, threads[round]));
        assert_same_rows(&fast, &slow);
    }
    reading_close(&slow);
    reading_close(&fast);
}

static void assert_as_gdal(scene *s, const char *name, const od_row_reader *reader)
{
    assert_as_slow(s, name, reader, true);
}

static void change(scene *s, const char *sql)
{
    sqlite3 *connection = NULL;
    assert_int_equal(sqlite3_open(at(s, "a.gpkg"), &connection), SQLITE_OK);
    if (sqlite3_exec(connection, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s", sqlite3_errmsg(connection));
    sqlite3_close(connection);
}

static const recipe mixed = {
    1500, OD_COUNT(kinds), OD_COUNT(kinds), wkbUnknown, any_shapes, OD_COUNT(any_shapes), -1};
static const recipe wide = {200, 200, SIMPLE_KINDS, wkbUnknown, areas, OD_COUNT(areas), 100};

static void geopackage_with_every_type(void **state)
{
    scene *s = *state;
    seed = 1;
    generate(s, "a.gpkg", &mixed, "");
    assert_as_gdal(s, "a.gpkg", &od_geopackage_reader);
    generate(s, "a.gpkg", &wide, "");
    assert_as_gdal(s, "a.gpkg", &od_geopackage_reader);
}

static void geopackage_with_any_fids(void **state)
{
    static const char *const spreads[] = {
        "UPDATE parcels SET fid = -fid - 1", "UPDATE parcels SET fid = -fid * 3",
        "UPDATE parcels SET fid = (fid - 9001) * 100000000000000 WHERE fid % 2",
        "UPDATE parcels SET fid = 9223372036854775807 - id WHERE id < 20; INSERT INTO parcels (fid, id) "
        "VALUES "
        "(9223372036854775807, 0), (-9223372036854775807, 0), (0, 0), (-1, 0)"};
    scene *s = *state;
    seed = 2;
    deliver_many(s, "a.gpkg", 9000, "-lco SPATIAL_INDEX=NO");
    for (size_t i = 0; i < OD_COUNT(spreads); i++) {
        change(s, spreads[i]);
        assert_as_gdal(s, "a.gpkg", &od_geopackage_reader);
    }
}

#define POINT_XY "000000000000F03F0000000000000040"
#define BLOB(flags, rest) "x'475000" flags "00000000" rest "'"

static void geopackage_with_odd_cells(void **state)
{
    static const char *const cells[] = {"7",
                                        "-1",
                                        "70000",
                                        "5000000000",
                                        "2.5",
                                        "1e300",
                                        "'7'",
                                        "' 7x'",
                                        "''",
                                        "x''",
                                        "x'0037'",
                                        "CAST(x'610062' AS TEXT)",
                                        "CAST(x'FFFE' AS TEXT)",
                                        "'2026-02-30'",
                                        "'2026-13-01'",
                                        "'2026/01/02'",
                                        "'0001-01-01'",
                                        "'0100-01-01T00:00:00Z'",
                                        "'2026-01-02 03:04:05'",
                                        "'2026-01-02T03:04'",
                                        "'2026-01-02T03:04:05'",
                                        "'2026-01-02T23:59:60Z'",
                                        "'2026-01-02T24:00:00Z'",
                                        "'2026-01-02T03:04:59.999Z'",
                                        "'2026-01-02T03:04:05.1Z'",
                                        "'2026-01-02T03:04:05.123456Z'",
                                        "'2026-01-02T03:04:05-00:30'",
                                        "'2026-01-02T03:04:05+00:00'",
                                        "'2026-01-02T03:04:05.120+05:45'",
                                        "'2026-01-02T03:04:05-03:30'",
                                        "'2026-01-02T03:04:05+01:07'",
                                        "'2026-01-02T03:04:05+01'",
                                        "'2026-01-02T03:04:05.123'"};
    static const char *const blobs[] = {
        BLOB("01", "0000000001"
                   "3FF00000000000004000000000000000"),       /* big-endian */
        BLOB("00", "0101000000" POINT_XY),                    /* a big-endian header */
        BLOB("01", "0101000080" POINT_XY "0000000000000840"), /* the old flag for Z */
        BLOB("11", "0101000000" POINT_XY),                    /* flagged as empty */
        BLOB("01", "0101000000"
                   "010000000000F8FF010000000000F8FF"), /* another NaN */
        BLOB("01", "0101000000" POINT_XY "FFFF"),       /* bytes left over */
        BLOB("01", "01EC03000001000000"
                   "0101000000" POINT_XY), /* a flat part in a Z whole */
        BLOB("01", "010400000001000000"
                   "01E9030000" POINT_XY "0000000000000840"),
        BLOB("01", "010300000001000000"
                   "02000000" POINT_XY "00000000000008400000000000000840"), /* not closed */
        BLOB("01", "01030000000100000000000000")};
    scene *s = *state;
    seed = 3;
    recipe few = mixed;
    few.rows = OD_COUNT(cells);
    generate(s, "a.gpkg", &few, "-lco SPATIAL_INDEX=NO");
    od_buffer sql = {0};
    od_put_text(&sql, "BEGIN;");
    for (size_t row = 0; row < OD_COUNT(cells); row++)
        for (int column = 0; column < few.columns; column++)
            od_buffer_printf(&sql, "UPDATE parcels SET c%d = %s WHERE fid = %zu;", column, cells[row],
                             row + 1);
    for (size_t row = 0; row < OD_COUNT(blobs); row++)
        od_buffer_printf(&sql, "UPDATE parcels SET geom = %s WHERE fid = %zu;", blobs[row], row + 1);
    od_put_text(&sql, "COMMIT");
    change(s, od_buffer_text(&sql));
    od_buffer_free(&sql);
    assert_as_slow(s, "a.gpkg", &od_geopackage_reader, false);
}

/* Another writer's layout: any page size, a deep tree with its pages out of order, rows that run on into
 * other pages, integers of each width, and columns that older rows lack. */
static void geopackage_with_any_pages(void **state)
{
    static const char *const edits[] = {
        "PRAGMA page_size = 512; VACUUM; UPDATE parcels SET v = printf('%.*c', fid % 700, 'x') WHERE fid % 3",
        "DELETE FROM parcels WHERE fid % 100 > 60; ALTER TABLE parcels ADD n INTEGER;"
        "ALTER TABLE parcels ADD d TEXT DEFAULT 'old'; ALTER TABLE parcels ADD r FLOAT;"
        "UPDATE parcels SET n = (1 << fid % 64) * (fid % 3 - 1), r = 1 << fid % 64 WHERE fid % 5",
        "PRAGMA page_size = 65536; VACUUM; UPDATE parcels SET v = printf('%.*c', 65400 + fid, 'y') WHERE fid "
        "< 20",
        "ALTER TABLE parcels ADD g INTEGER AS (id * 2); ALTER TABLE parcels ADD h INTEGER;"
        "UPDATE parcels SET h = id"};
    scene *s = *state;
    seed = 9;
    deliver_many(s, "a.gpkg", 4500, "-lco SPATIAL_INDEX=NO -dsco ADD_GPKG_OGR_CONTENTS=NO");
    for (size_t i = 0; i < OD_COUNT(edits); i++) {
        change(s, edits[i]);
        assert_as_slow(s, "a.gpkg", &od_geopackage_reader, false);
    }
}

/* A damaged file is refused, or has the rows that SQLite finds in it. */
static void geopackage_with_damage(void **state)
{
    enum { PAGE = 512, ROUNDS = 150 };
    scene *s = *state;
    seed = 10;
    deliver_many(s, "a.gpkg", 400, "-lco SPATIAL_INDEX=NO -dsco ADD_GPKG_OGR_CONTENTS=NO");
    change(s, "PRAGMA page_size = 512; VACUUM");
    od_span whole = read_bytes(s, at(s, "a.gpkg"));
    size_t refused = 0, table_pages = 0, pages[1024];
    for (size_t page = 1; page < whole.size / PAGE && table_pages < OD_COUNT(pages); page++)
        if (memmem(whole.data + page * PAGE, PAGE, "GP\0\3", 4))
            pages[table_pages++] = page;
    for (size_t round = 0; table_pages && round < ROUNDS; round++) {
        od_span bytes = od_arena_span(&s->arena, whole);
        ((uint8_t *)bytes.data)[pages[draw(table_pages)] * PAGE + draw(draw(2) ? 16 : PAGE)] =
            (uint8_t)draw(256);
        write_bytes(at(s, "a.gpkg"), bytes);
        reading slow, fast;
        open_slow(&slow, s, "a.gpkg", "", false);
        reading_open(&fast, s, "a.gpkg", "");
        if (reading_pass(&fast, 1) == OGRDELTA_OK) {
            assert_ok(s, reading_pass(&slow, 1));
            assert_same_rows(&fast, &slow);
        } else {
            refused++;
        }
        reading_close(&slow);
        reading_close(&fast);
    }
    assert_true(refused > 0 && refused < ROUNDS);
}

static void geopackage_that_is_left_to_gdal(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,v\n3,a\n1,b\n2,c\n", "");
    change(s, "ALTER TABLE parcels RENAME TO plain; CREATE VIEW parcels AS SELECT * FROM plain ORDER BY id");
    assert_as_gdal(s, "a.gpkg", &od_feature_reader);
    change(s, "DROP VIEW parcels; CREATE TABLE parcels (fid INT PRIMARY KEY, v TEXT);"
              "INSERT INTO parcels SELECT id, v FROM plain");
    assert_as_gdal(s, "a.gpkg", &od_feature_reader);
}

static void flatgeobuf_with_every_type(void **state)
{
    static const char *const options[] = {"-dim XY", "-dim XYZ", "-dim XYM", "-dim XYZM"};
    scene *s = *state;
    seed = 4;
    recipe how = mixed;
    how.kind_count = SIMPLE_KINDS;
    generate(s, "a.fgb", &how, "-lco SPATIAL_INDEX=NO");
    assert_as_gdal(s, "a.fgb", &od_flatgeobuf_reader);
    generate(s, "a.fgb", &wide, "-lco SPATIAL_INDEX=NO -nlt MULTIPOLYGON");
    assert_as_gdal(s, "a.fgb", &od_flatgeobuf_reader);
    how.rows = 300;
    for (size_t i = 0; i < OD_COUNT(options); i++) {
        generate(s, "a.fgb", &how, od_arena_printf(&s->arena, "%s -spat -9 -9 9 9", options[i]));
        assert_as_gdal(s, "a.fgb", &od_flatgeobuf_reader);
    }
}

/* Whatever shapes GDAL reads from a damaged file are read the same, and whatever it refuses is refused. */
static void flatgeobuf_with_damage(void **state)
{
    scene *s = *state;
    seed = 7;
    generate(s, "whole.fgb",
             &(recipe){20, SIMPLE_KINDS, SIMPLE_KINDS, wkbUnknown, any_shapes, LINEAR_SHAPES, 100},
             "-lco SPATIAL_INDEX=NO");
    od_span whole = read_bytes(s, at(s, "whole.fgb"));
    size_t refused = 0, rounds = 400;
    for (size_t round = 0; round < rounds; round++) {
        od_span bytes = od_arena_span(&s->arena, whole);
        memset((uint8_t *)bytes.data + bytes.size / 2 + draw(bytes.size / 2 - 8),
               draw(2) ? 0 : (int)draw(256), 1 + draw(8));
        write_bytes(at(s, "a.fgb"), bytes);
        reading slow, fast;
        open_slow(&slow, s, "a.fgb", "", false);
        reading_open(&fast, s, "a.fgb", "");
        od_status status = reading_pass(&slow, 1);
        assert_int_equal(reading_pass(&fast, 1), status);
        if (status == OGRDELTA_OK)
            assert_same_rows(&fast, &slow);
        refused += status != OGRDELTA_OK;
        reading_close(&slow);
        reading_close(&fast);
    }
    assert_true(refused > 0 && refused < rounds);
}

static void shapefile_in_ranges(void **state)
{
    enum { ROWS = 20000 };
    scene *s = *state;
    seed = 5;
    generate(s, "a.shp", &(recipe){ROWS, 5, 7, wkbPolygon, areas, OD_COUNT(areas), 0}, "");
    /* Deleted records lie here and there, over whole ranges, and at the end. */
    od_span table = read_bytes(s, at(s, "a.dbf"));
    size_t header = od_load_u32(table.data + 8) & 0xFFFF, record = od_load_u32(table.data + 8) >> 16;
    for (size_t i = 0; i < ROWS; i++)
        if (draw(10) == 0 || (i > 4000 && i < 13000) || i > ROWS - 5)
            ((uint8_t *)table.data)[header + i * record] = '*';
    write_bytes(at(s, "a.dbf"), table);
    assert_as_slow(s, "a.shp", &od_feature_reader, false);
}

static size_t plain_records(scene *s, const char *name)
{
    reading r;
    od_dbase_table table;
    od_file_window windows[OD_SIDECARS] = {0};
    od_value values[MAX_COLUMNS];
    size_t count = 0;
    reading_open(&r, s, name, "");
    const od_input *input = r.source->inputs;
    if (input->shapefile.records)
        assert_ok(s, od_dbase_table_read(input, &s->arena, &table, &s->error));
    od_plain_reader reader =
        input->shapefile.records ? od_plain_shapefile(input, &table) : od_plain_geodatabase(input, &s->arena);
    for (int64_t i = 0; reader.read && i < input->expected; i++)
        count +=
            reader.read(reader.table, &(od_plain_request){i, &input->links, windows, &s->arena, values}) > 0;
    for (size_t i = 0; i < OD_SIDECARS; i++)
        od_file_window_close(&windows[i]);
    reading_close(&r);
    return count;
}

static const char *const points[] = {"POINT(1.5 -2)", "POINT(0 0)", "POINT EMPTY", NULL};
static const char *const lines[] = {"LINESTRING(0 0,1 1,-2 0.1)", "LINESTRING(1 1)",
                                    "MULTILINESTRING((0 0,1 1),(2 2,3 3))", NULL};
static const char *const rings[] = {"POLYGON((0 0,0 9,9 9,0 0))", "POLYGON((0 0,9 0,9 9))",
                                    "POLYGON((0 0,9 0,9 9,0 0),(5 1,6 1,6 2,5 1))", NULL};
static const char *const *const simple_shapes[] = {points, lines, rings};

static void shapefile_with_every_type(void **state)
{
    static const char *const encodings[] = {"", "-lco ENCODING=UTF-8", "-lco ENCODING=CP850"};
    scene *s = *state;
    seed = 12;
    for (unsigned i = 0; i < OD_COUNT(simple_shapes); i++) {
        generate(s, "a.shp", &(recipe){3000, 9, 9, wkbPoint + i, simple_shapes[i], 4, 0}, encodings[i]);
        assert_as_slow(s, "a.shp", &od_feature_reader, false);
        size_t plain = plain_records(s, "a.shp");
        assert_true(plain > 200 && plain < 2000);
    }
    generate(s, "a.shp", &(recipe){50, 9, 9, wkbPoint, points, 4, 0}, "-dim XYZ");
    assert_as_slow(s, "a.shp", &od_feature_reader, false);
    assert_int_equal(plain_records(s, "a.shp"), 0);
}

/* What other writers, or damage, may leave in the later half of a file is read as without the short cut. */
static void assert_any_bytes(scene *s, const char *name, const char *file, const char *likely,
                             unsigned rounds)
{
    const char *path = at(s, file);
    od_span whole = read_bytes(s, path);
    size_t refused = 0;
    for (unsigned round = 0; round < rounds; round++) {
        od_span bytes = od_arena_span(&s->arena, whole);
        for (uint64_t edits = 1 + draw(likely ? 12 : 2); edits; edits--)
            ((uint8_t *)bytes.data)[bytes.size / 2 + draw(bytes.size * 7 / 16)] =
                likely ? (uint8_t)likely[draw(strlen(likely) + 1)] : (uint8_t)draw(draw(2) ? 8 : 256);
        write_bytes(path, bytes);
        reading both[2];
        od_status status[2];
        for (int fast = 0; fast < 2; fast++) {
            CPLSetConfigOption("OGRDELTA_FAST_READ", fast ? NULL : "NO");
            reading_prepare(&both[fast], s, name, "");
            status[fast] = reading_start(&both[fast]);
            status[fast] = status[fast] ? status[fast] : reading_pass(&both[fast], 1);
        }
        assert_int_equal(status[1], status[0]);
        if (status[0] == OGRDELTA_OK)
            assert_same_rows(&both[1], &both[0]);
        refused += status[0] != OGRDELTA_OK;
        reading_close(&both[0]);
        reading_close(&both[1]);
    }
    write_bytes(path, whole);
    assert_true(refused < rounds);
}

static void shapefile_with_any_bytes(void **state)
{
    scene *s = *state;
    seed = 13;
    generate(s, "a.shp", &(recipe){30, 9, 9, wkbPolygon, rings, 1, 0}, "-lco RESIZE=YES");
    assert_any_bytes(s, "a.shp", "a.dbf", " *-+.,0179eETtFfYN?\x01\xE9", 150);
    assert_any_bytes(s, "a.shp", "a.shp", NULL, 75);
    assert_any_bytes(s, "a.shp", "a.shx", NULL, 50);
}

static void geodatabase_with_every_type(void **state)
{
    static const char *const options[] = {"-nlt POINT", "-nlt MULTILINESTRING -lco TIME_IN_UTC=YES",
                                          "-nlt MULTIPOLYGON -lco CREATE_SHAPE_AREA_AND_LENGTH_FIELDS=YES"};
    scene *s = *state;
    seed = 14;
    for (unsigned i = 0; i < OD_COUNT(simple_shapes); i++) {
        const char *name = od_arena_printf(&s->arena, "%u.gdb", i);
        generate(s, name, &(recipe){2000, SIMPLE_KINDS, SIMPLE_KINDS, wkbUnknown, simple_shapes[i], 4, 0},
                 od_arena_printf(&s->arena, "-f OpenFileGDB %s", options[i]));
        assert_as_gdal(s, name, &od_feature_reader);
        size_t plain = plain_records(s, name);
        assert_true(plain > 200 && plain < 1800);
    }
    od_buffer csv = {0};
    od_put_text(&csv, "id,g\n");
    for (int i = 0; i < 200; i++)
        od_buffer_printf(&csv, "%d,{%08X-0A1B-2C3D-0E5F-%012X}\n", i, (unsigned)draw(UINT32_MAX),
                         (unsigned)i);
    deliver(s, "g.gdb", od_buffer_text(&csv), "-f OpenFileGDB -lco COLUMN_TYPES=g=esriFieldTypeGUID");
    od_buffer_free(&csv);
    assert_as_gdal(s, "g.gdb", &od_feature_reader);
    assert_int_equal(plain_records(s, "g.gdb"), 200);
    generate(s, "a.gdb", &(recipe){101, SIMPLE_KINDS, SIMPLE_KINDS, wkbPolygon, rings, 1, 0},
             "-f OpenFileGDB");
    assert_any_bytes(s, "a.gdb", "a.gdb/a00000009.gdbtable", NULL, 150);
}

/* With deleted rows it has one range. A row that its index has lost is missed, in any range. */
static void geodatabase_in_ranges(void **state)
{
    enum { ROWS = 3 * 4096 + 1, INDEX_HEADER = 16, OFFSET = 5 };
    scene *s = *state;
    seed = 8;
    generate(s, "a.gdb", &(recipe){ROWS, 7, 7, wkbPolygon, areas, OD_COUNT(areas), 0},
             "-f OpenFileGDB -nlt MULTIPOLYGON");
    assert_as_gdal(s, "a.gdb", &od_feature_reader);
    const char *index = at(s, "a.gdb/a00000009.gdbtablx");
    od_span whole = read_bytes(s, index), damaged = od_arena_span(&s->arena, whole);
    memset((uint8_t *)damaged.data + INDEX_HEADER + (size_t)4090 * OFFSET, 0, (size_t)10 * OFFSET);
    write_bytes(index, damaged);
    assert_refused(s, "a.gdb", "", "it declares 12,289 rows, but has 12,279");
    write_bytes(index, whole);
    GDALDatasetH dataset = GDALOpenEx(at(s, "a.gdb"), GDAL_OF_VECTOR | GDAL_OF_UPDATE, NULL, NULL, NULL);
    assert_int_equal(OGR_L_DeleteFeature(GDALDatasetGetLayer(dataset, 0), 4096), OGRERR_NONE);
    GDALClose(dataset);
    assert_as_gdal(s, "a.gdb", &od_feature_reader);
}

/* Zips the folder "in" under a new name, with a member `extra` that makes the file large. */
static const char *zip_folder(scene *s, const char *extra)
{
    enum { LARGE = 300000 };
    const char *archive = at(s, CPLSPrintf("%d.zip", (int)draw(1000000)));
    char **names = VSIReadDirRecursive(at(s, "in"));
    for (char **name = names; name && *name; name++)
        if ((*name)[strlen(*name) - 1] != '/')
            write_bytes(od_arena_printf(&s->arena, "/vsizip/%s/%s", archive, *name),
                        read_bytes(s, at(s, CPLSPrintf("in/%s", *name))));
    CSLDestroy(names);
    uint8_t *noise = od_arena_alloc(&s->arena, LARGE, 1);
    for (size_t i = 0; i < LARGE; i++)
        noise[i] = (uint8_t)draw(256);
    write_bytes(od_arena_printf(&s->arena, "/vsizip/%s/%s", archive, extra), (od_span){noise, LARGE});
    return archive;
}

/* Without threads nothing is unpacked. */
static od_status read_zipped(reading *r, scene *s, const char *archive, const char *inner, int threads)
{
    reading_prepare(r, s, "a.zip", "");
    ((od_part *)r->request.parts)->name = od_arena_printf(&s->arena, "/vsizip/%s/%s", archive, inner);
    r->request.threads = threads;
    OD_TRY(reading_start(r));
    return reading_pass(r, threads ? threads : 1);
}

static void assert_zipped(scene *s, const char *inner, const char *extra, bool is_unpacked)
{
    reading slow, fast;
    const char *archive = zip_folder(s, extra);
    assert_ok(s, read_zipped(&slow, s, archive, inner, 0));
    assert_ok(s, read_zipped(&fast, s, archive, inner, 3));
    assert_same_rows(&fast, &slow);
    const char *local = od_arena_text(&s->arena, fast.source->inputs->part->name);
    assert_true(STARTS_WITH(slow.source->inputs->part->name, "/vsizip/"));
    assert_int_equal(!STARTS_WITH(local, "/vsizip/"), is_unpacked);
    reading_close(&slow);
    reading_close(&fast);
    assert_int_equal(VSIStatL(local, &(VSIStatBufL){0}) != 0, is_unpacked);
}

static void zipped_files_are_unpacked_if_they_can_be(void **state)
{
    scene *s = *state;
    put(s, "in/read.me", "");
    deliver_many(s, "in/a.shp", 5000, "");
    deliver_many(s, "in/b.gdb", 5000, "-f OpenFileGDB -nlt LINESTRING");
    assert_zipped(s, "a.shp", "a.pdf", true);
    assert_zipped(s, "b.gdb", "a.pdf", true);
    assert_zipped(s, "a.shp", od_arena_printf(&s->arena, "a.%0300d", 0), false); /* too long for a file */

    od_span table = read_bytes(s, at(s, "in/a.dbf"));
    memset((uint8_t *)table.data + table.size / 2, 0, 500);
    write_bytes(at(s, "in/a.dbf"), table);
    const char *archive = zip_folder(s, "a.pdf"), *said[2];
    for (int threads = 0; threads < 2; threads++) {
        reading r;
        assert_int_equal(read_zipped(&r, s, archive, "a.shp", threads), OGRDELTA_FAILED);
        said[threads] = od_arena_text(&s->arena, s->error.message);
        reading_close(&r);
    }
    assert_holds(said[0], ".zip/a.dbf is damaged");
    assert_string_equal(said[1], said[0]);
}

#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 13, 0)
static void arrow_with_every_type(void **state)
{
    static const int zones[] = {0, 100, 78};
    scene *s = *state;
    seed = 6;
    recipe how = {1500, SIMPLE_KINDS, SIMPLE_KINDS, wkbUnknown, any_shapes, LINEAR_SHAPES, 0};
    for (size_t i = 0; i < OD_COUNT(zones); i++) {
        how.zone = zones[i];
        generate(s, "a.parquet", &how, i ? "-lco ROW_GROUP_SIZE=400" : "-lco FID=fid -dim XY");
        assert_as_gdal(s, "a.parquet", &od_arrow_reader);
    }
    generate(s, "a.arrow", &how, "-lco BATCH_SIZE=400 -lco GEOMETRY_ENCODING=WKB");
    assert_as_gdal(s, "a.arrow", &od_arrow_reader);
    generate(s, "a.parquet", &wide, "");
    assert_as_gdal(s, "a.parquet", &od_arrow_reader);
    generate(s, "a.parquet", &wide, "-nlt MULTIPOLYGON -lco GEOMETRY_ENCODING=GEOARROW");
    assert_as_gdal(s, "a.parquet", &od_arrow_reader);
    how.kind_count = how.columns = OD_COUNT(kinds);
    generate(s, "a.parquet", &how, "");
    assert_as_gdal(s, "a.parquet", &od_arrow_reader);
}

/* Two sections and a rest; with row groups that batches can divide, and with groups of a prime size. */
static void parquet_in_sections(void **state)
{
    static const char *const sizes[] = {"20000 -lco FID=fid", "20011"};
    scene *s = *state;
    seed = 11;
    deliver_many(s, "a.gpkg", 41000, "-lco SPATIAL_INDEX=NO");
    change(s, "UPDATE parcels SET v = printf('%d%.*c', id, 1500000, 'x') WHERE id % 1000 = 7");
    GDALDatasetH from = GDALOpenEx(at(s, "a.gpkg"), GDAL_OF_VECTOR, NULL, NULL, NULL);
    for (size_t i = 0; i < OD_COUNT(sizes); i++) {
        reading slow, fast;
        VSIUnlink(at(s, "a.parquet"));
        translate(s, "a.parquet", from, CPLSPrintf("-lco COMPRESSION=NONE -lco ROW_GROUP_SIZE=%s", sizes[i]));
        open_slow(&slow, s, "a.parquet", "", false);
        reading_open(&fast, s, "a.parquet", "");
        assert_ok(s, reading_pass(&slow, 1));
        assert_ok(s, reading_pass(&fast, 1 + 2 * (int)i));
        assert_same_rows(&fast, &slow);
        reading_close(&fast);

        /* A range that starts and ends within sections. */
        reading_prepare(&fast, s, "a.parquet", "");
        fast.request.range = (od_range){.reader = OD_BY_ARROW, .first = 20500, .last = 40499};
        assert_ok(s, reading_start(&fast));
        assert_ok(s, reading_pass(&fast, 2));
        assert_same_rows(
            &fast, &(reading){.scene = s, .source = slow.source, .rows = slow.rows + 20500, .count = 20000});
        reading_close(&fast);
        reading_close(&slow);
    }
    GDALClose(from);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(geopackage_with_every_type),
        SCENE_TEST(geopackage_with_any_fids),
        SCENE_TEST(geopackage_with_odd_cells),
        SCENE_TEST(geopackage_with_any_pages),
        SCENE_TEST(geopackage_with_damage),
        SCENE_TEST(geopackage_that_is_left_to_gdal),
        SCENE_TEST(flatgeobuf_with_every_type),
        SCENE_TEST(flatgeobuf_with_damage),
        SCENE_TEST(shapefile_in_ranges),
        SCENE_TEST(shapefile_with_every_type),
        SCENE_TEST(shapefile_with_any_bytes),
        SCENE_TEST(geodatabase_with_every_type),
        SCENE_TEST(geodatabase_in_ranges),
        SCENE_TEST(zipped_files_are_unpacked_if_they_can_be),
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 13, 0)
        SCENE_TEST(arrow_with_every_type),
        SCENE_TEST(parquet_in_sections),
#endif
    };
    return cmocka_run_group_tests(tests, with_gdal, NULL);
}
