/* Our readers of FlatGeobuf, GeoPackage, Shapefile and FileGDB must give the same with and without their fast
 * paths, and what GDAL does for a geometry or a date. The input is one of:
 *
 *   a FlatGeobuf file
 *   G, then a record: the cells of a GeoPackage's row
 *   S, then a byte for the type of shape, a record of a .dbf, and one of a .shp
 *   E, then edits of a FileGDB's table: two bytes for a place in its first KiB, and one to put there
 *   W, then WKB
 *   D, then a date
 *   P, then a byte for the type of a column, and a cell as text, as PostgreSQL or another format has it
 *   B, then rows of PostgreSQL's binary COPY
 */
#include <cpl_string.h>
#include <gdal.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/field.h"
#include "base/record.h"
#include "base/wkb.h"
#include "fuzz.h"
#include "source/read/direct_values.h"
#include "source/read/flatgeobuf_file.h"
#include "source/read/postgres.h"
#include "source/source.h"

#define FLATGEOBUF_PATH "/vsimem/fuzz/parcels.fgb"

enum { MAX_COLUMNS = 64 };

static od_policy *policy;
static char geopackage_path[4096], folder[4000];
static od_span sound_table;

static od_status take_rows(od_source *source, od_buffer *rows)
{
    od_cursor *cursor = NULL;
    od_error error;
    od_status status = od_cursor_open(source, &cursor, &error);
    for (od_batch batch; status == OGRDELTA_OK;) {
        status = od_cursor_next(cursor, &batch, &error);
        if (status != OGRDELTA_OK || !batch.count)
            break;
        for (const od_row *row = batch.rows; row < batch.rows + batch.count; row++)
            for (size_t i = 0; i < od_source_schema(source)->count; i++) {
                REQUIRE(row->values[i].tag != OD_GEOMETRY || od_wkb_check(row->values[i].bytes));
                od_record_put(rows, &row->values[i]);
            }
    }
    od_cursor_close(cursor);
    return status == OGRDELTA_OK ? od_source_end(source, &error) : status;
}

static bool read_whole(const char *path, const char *driver, bool fast, od_buffer *rows)
{
    od_arena arena = {0};
    od_operations operations = {0};
    od_strings warnings = {0};
    od_part part = {.name = path, .label = path, .base = path};
    od_source_request request = {.policy = policy,
                                 .parts = &part,
                                 .part_count = 1,
                                 .operations = &operations,
                                 .warnings = &warnings,
                                 .arena = &arena};
    od_strings_add(&request.drivers, &arena, driver);
    od_source *source = NULL;
    od_error error;
    CPLSetConfigOption("OGRDELTA_FAST_READ", fast ? "YES" : "NO");
    bool whole = od_source_open(&request, &source, &error) == OGRDELTA_OK &&
                 od_source_schema(source)->count <= MAX_COLUMNS &&
                 od_source_begin(source, &(od_pass){0}, &error) == OGRDELTA_OK &&
                 take_rows(source, rows) == OGRDELTA_OK;
    od_source_close(source);
    od_arena_free(&arena);
    return whole;
}

/* Returns whether both could read it. One may be stricter than the other about damage. */
static bool compare_readers(const char *path, const char *driver)
{
    od_buffer ours = {0}, gdals = {0};
    bool both = read_whole(path, driver, true, &ours) && read_whole(path, driver, false, &gdals);
    REQUIRE(!both || same_bytes(&ours, &gdals));
    od_buffer_free(&ours);
    od_buffer_free(&gdals);
    return both;
}

static void check_flatgeobuf(od_span bytes)
{
    uint64_t declared, found;
    save(FLATGEOBUF_PATH, bytes);
    od_flatgeobuf_count(FLATGEOBUF_PATH, &declared, &found);
    REQUIRE(found <= declared);
    if (found)
        compare_readers(FLATGEOBUF_PATH, "FlatGeobuf");
}

static void bind_cell(sqlite3_stmt *statement, int place, const od_value *cell)
{
    if (cell->tag == OD_INTEGER)
        sqlite3_bind_int64(statement, place, cell->integer);
    else if (cell->tag == OD_REAL)
        sqlite3_bind_double(statement, place, cell->real);
    else if (cell->tag == OD_TEXT)
        sqlite3_bind_text(statement, place, (const char *)cell->bytes.data, (int)cell->bytes.size, NULL);
    else if (cell->tag == OD_BINARY)
        sqlite3_bind_blob(statement, place, cell->bytes.data, (int)cell->bytes.size, NULL);
}

static bool check_geopackage(od_reader *cells)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *insert = NULL;
    REQUIRE(sqlite3_open(geopackage_path, &connection) == SQLITE_OK);
    REQUIRE(!sqlite3_exec(connection, "PRAGMA synchronous = 0; PRAGMA journal_mode = OFF", NULL, NULL, NULL));
    REQUIRE(!sqlite3_prepare_v2(connection, "REPLACE INTO parcels VALUES (1, ?,?,?,?,?,?,?,?,?,?,?)", -1,
                                &insert, NULL));
    od_value cell;
    for (int i = 1; i <= sqlite3_bind_parameter_count(insert) && od_record_get(cells, NULL, &cell); i++)
        bind_cell(insert, i, &cell);
    REQUIRE(sqlite3_step(insert) == SQLITE_DONE);
    sqlite3_finalize(insert);
    sqlite3_close(connection);
    return compare_readers(geopackage_path, "GPKG");
}

static const char *in_folder(const char *name)
{
    static char path[sizeof geopackage_path];
    (void)snprintf(path, sizeof path, "%s/%.90s", folder, name);
    return path;
}

static void save_in_folder(const char *name, od_buffer *bytes)
{
    save(in_folder(name), od_buffer_span(bytes));
    od_buffer_free(bytes);
}

static bool check_geodatabase(od_reader *edits)
{
    od_buffer table = {0};
    od_put(&table, sound_table.data, sound_table.size);
    for (const uint8_t *edit; (edit = od_get(edits, 3));)
        table.data[(edit[0] | edit[1] << 8) % 1024] = edit[2];
    save_in_folder("a.gdb/a00000009.gdbtable", &table);
    return compare_readers(in_folder("a.gdb"), "OpenFileGDB");
}

static void put_words(od_buffer *out, size_t bytes)
{
    od_put_u32(out, CPL_SWAP32((uint32_t)bytes / 2));
}

static od_buffer shapes_header(unsigned type, size_t rest)
{
    od_buffer out = {0};
    od_put(&out, (uint8_t[24]){[2] = 0x27, 0x0A}, 24);
    put_words(&out, 100 + rest);
    od_put_u32(&out, 1000);
    od_put_u32(&out, type);
    od_put(&out, (uint8_t[64]){0}, 64);
    return out;
}

static bool check_shapefile(od_reader *input)
{
    static const uint8_t fields[][3] = {{'C', 6}, {'N', 9}, {'N', 18}, {'N', 20, 2}, {'D', 8}, {'L', 1}};
    enum { ROW = 1 + 6 + 9 + 18 + 20 + 8 + 1, HEADER = 32 * (1 + OD_COUNT(fields)) + 1, LATIN_1 = 87 };
    unsigned type = od_get_byte(input);
    const uint8_t *row = od_get(input, ROW);
    size_t size = input->left / 2 * 2;
    if (!row || !size)
        return false;
    od_buffer table = {0}, index = shapes_header(type, 8), shapes = shapes_header(type, 8 + size);
    od_put(&table, (uint8_t[32]){3, [4] = 1, [8] = HEADER, [10] = ROW, [29] = LATIN_1}, 32);
    for (size_t i = 0; i < OD_COUNT(fields); i++)
        od_put(&table,
               (uint8_t[32]){'i', (uint8_t)('d' + i), [11] = fields[i][0], [16] = fields[i][1], fields[i][2]},
               32);
    od_put_byte(&table, '\r');
    od_put(&table, row, ROW);
    put_words(&index, 100);
    put_words(&index, size);
    put_words(&shapes, 2);
    put_words(&shapes, size);
    od_put(&shapes, input->at, size);
    save_in_folder("a.dbf", &table);
    save_in_folder("a.shx", &index);
    save_in_folder("a.shp", &shapes);
    return compare_readers(in_folder("a.shp"), "ESRI Shapefile");
}

static void check_wkb(od_span wkb)
{
    if (!od_direct_wkb(wkb))
        return;
    od_arena arena = {0};
    OGRGeometryH geometry = NULL;
    od_value value;
    REQUIRE(od_wkb_check(wkb) && OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size) == OGRERR_NONE);
    REQUIRE(od_geometry_get(geometry, &arena, &value, NULL) == OGRDELTA_OK);
    REQUIRE(od_span_equal(value.bytes, wkb));
    OGR_G_DestroyGeometry(geometry);
    od_arena_free(&arena);
}

static void check_date(od_span text)
{
    od_value value;
    if (!od_direct_date(text, &value) && !od_direct_datetime(text, &value))
        return;
    od_arena arena = {0};
    OGRField field;
    const od_moment *ours = &value.moment;
    REQUIRE(OGRParseDate(od_arena_copy(&arena, text), &field, 0));
    REQUIRE(field.Date.Year == ours->year && field.Date.Month == ours->month && field.Date.Day == ours->day);
    REQUIRE(field.Date.Hour == ours->hour && field.Date.Minute == ours->minute);
    REQUIRE((int)(field.Date.Second * 1000.0 + 0.5) == ours->millis && field.Date.TZFlag == ours->zone);
    od_arena_free(&arena);
}

/* Any text gives a value that a record can hold. */
static void check_cell(unsigned type, od_span text)
{
    od_arena arena = {0};
    od_buffer record = {0};
    od_column column = {.is_geometry = type % 16 > OFTMaxType,
                        .type = (OGRFieldType)(type % 16 % (OFTMaxType + 1))};
    od_value value;
    if (od_postgres_cell(&column, 0, od_span_of(od_arena_copy(&arena, text)), &arena, &value)) {
        REQUIRE(value.tag != OD_GEOMETRY || od_wkb_check(value.bytes));
        od_record_put(&record, &value);
        REQUIRE(od_record_read(od_buffer_span(&record), &arena, &value, 1));
    }
    od_buffer_free(&record);
    od_arena_free(&arena);
}

/* Any bytes are refused as the rows of a COPY, or give values that a record can hold. */
static void check_copy(od_span bytes)
{
    static const od_column columns[] = {{.type = OFTDateTime}, {.type = OFTReal}, {.is_geometry = true}};
    od_arena arena = {0};
    od_buffer copied = {0}, cells = {0}, record = {0};
    od_put(&copied, bytes.data, bytes.size);
    bool split = od_postgres_split_rows(&copied, false, OD_COUNT(columns), &cells);
    REQUIRE(!split || OD_ITEM_COUNT(&cells, od_span) % OD_COUNT(columns) == 0);
    for (size_t i = 0; split && i < OD_ITEM_COUNT(&cells, od_span); i++) {
        od_span cell = OD_ITEMS(&cells, od_span)[i];
        od_value value;
        REQUIRE(!cell.data || !cell.data[cell.size]);
        if (!cell.data || !od_postgres_binary_cell(&columns[i % OD_COUNT(columns)], 0, cell, &arena, &value))
            continue;
        REQUIRE(value.tag != OD_GEOMETRY || od_wkb_check(value.bytes));
        record.size = 0;
        od_record_put(&record, &value);
        REQUIRE(od_record_read(od_buffer_span(&record), &arena, &value, 1));
    }
    od_buffer_free(&copied);
    od_buffer_free(&cells);
    od_buffer_free(&record);
    od_arena_free(&arena);
}

static void remove_folder(void)
{
    VSIRmdirRecursive(folder);
}

static void make_geodatabase(void)
{
    static const OGRFieldType types[] = {OFTString, OFTInteger, OFTReal, OFTDateTime, OFTBinary};
    GDALDatasetH dataset =
        GDALCreate(GDALGetDriverByName("OpenFileGDB"), in_folder("a.gdb"), 0, 0, 0, GDT_Unknown, NULL);
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, "parcels", NULL, wkbMultiLineString, NULL);
    for (size_t i = 0; i < OD_COUNT(types); i++) {
        OGRFieldDefnH field = OGR_Fld_Create((char[]){'i', (char)('d' + i), 0}, types[i]);
        REQUIRE(OGR_L_CreateField(layer, field, FALSE) == OGRERR_NONE);
        OGR_Fld_Destroy(field);
    }
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    OGR_F_SetGeometryDirectly(feature, OGR_G_CreateGeometryFromJson(
                                           "{\"type\": \"LineString\", \"coordinates\": [[1, 2], [-3, 4]]}"));
    for (int i = 0; i < 3; i++)
        OGR_F_SetFieldString(feature, i, "7");
    OGR_F_SetFieldDateTime(feature, 3, 2026, 1, 2, 3, 4, 5, 0);
    for (int fid = 1; fid <= 101; fid++)
        REQUIRE(!OGR_F_SetFID(feature, fid) && !OGR_L_CreateFeature(layer, feature));
    OGR_F_Destroy(feature);
    GDALClose(dataset);
    vsi_l_offset size = 0;
    REQUIRE(
        VSIIngestFile(NULL, in_folder("a.gdb/a00000009.gdbtable"), (GByte **)&sound_table.data, &size, -1));
    sound_table.size = size;
}

static void make_geopackage(void)
{
    static const char *const columns[] = {"id TEXT", "b BOOLEAN", "s SMALLINT", "m MEDIUMINT", "i INTEGER",
                                          "f FLOAT", "r REAL",    "d DATE",     "t DATETIME",  "x BLOB"};
    CPLStrlcpy(geopackage_path, in_folder("a.gpkg"), sizeof geopackage_path);
    CPLSetConfigOption("CREATE_TRIGGERS", "NO");
    char *file_options[] = {"ADD_GPKG_OGR_CONTENTS=NO", NULL}, *layer_options[] = {"SPATIAL_INDEX=NO", NULL};
    GDALDatasetH dataset =
        GDALCreate(GDALGetDriverByName("GPKG"), geopackage_path, 0, 0, 0, GDT_Unknown, file_options);
    REQUIRE(dataset && GDALDatasetCreateLayer(dataset, "parcels", NULL, wkbUnknown, layer_options));
    GDALClose(dataset);
    sqlite3 *connection = NULL;
    REQUIRE(sqlite3_open(geopackage_path, &connection) == SQLITE_OK);
    for (size_t i = 0; i < OD_COUNT(columns); i++)
        REQUIRE(!sqlite3_exec(connection, CPLSPrintf("ALTER TABLE parcels ADD %s", columns[i]), NULL, NULL,
                              NULL));
    sqlite3_close(connection);
}

static void set_up(void)
{
    static const char text[] = "{policy_version: 1, layer: parcels, identity_column: id, hash: "
                               "{geometry: {method: none}, attributes: [], null_token: x}}";
    static const uint8_t sound_row[] = {OD_NULL, OD_TEXT, 1, 'a'};
    static const uint8_t sound_point[84] = {1, ' ', 'a', [64] = 1};
    GDALAllRegister();
    REQUIRE(od_policy_parse("/policy.yaml", od_span_of(text), &policy, NULL) == OGRDELTA_OK);
    (void)snprintf(folder, sizeof folder, "%s/fuzz_source_%d", CPLGetConfigOption("TMPDIR", "/tmp"),
                   (int)getpid());
    REQUIRE(VSIMkdir(folder, 0700) == 0 && atexit(remove_folder) == 0);
    make_geodatabase();
    REQUIRE(check_geodatabase(&(od_reader){0}));
    make_geopackage();
    REQUIRE(check_geopackage(&(od_reader){sound_row, sizeof sound_row, false}));
    REQUIRE(check_shapefile(&(od_reader){sound_point, sizeof sound_point, false}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!policy)
        set_up();
    od_reader input = od_reader_of((od_span){data, size});
    unsigned letter = od_get_byte(&input);
    if (letter == 'G')
        check_geopackage(&input);
    else if (letter == 'S')
        check_shapefile(&input);
    else if (letter == 'E')
        check_geodatabase(&input);
    else if (letter == 'B')
        check_copy(rest_of(&input));
    else if (letter == 'W')
        check_wkb(rest_of(&input));
    else if (letter == 'D')
        check_date(rest_of(&input));
    else if (letter == 'P' && size > 1)
        check_cell(data[1], (od_span){data + 2, size - 2});
    else
        check_flatgeobuf((od_span){data, size});
    return 0;
}
