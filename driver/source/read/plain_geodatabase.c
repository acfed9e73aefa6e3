/* A table of a FileGDB is a .gdbtable, with a description of its fields and its rows, and a .gdbtablx, which
 * says where each row is. A row is its size, a bit for each field that may be null, and the other cells. */
#include <inttypes.h>
#include <math.h>

#include "base/moment.h"
#include "source/locate/dataset_name.h"
#include "source/read/direct_values.h"
#include "source/read/plain_records.h"

enum {
    INT16,
    INT32,
    FLOAT32,
    FLOAT64,
    TEXT,
    DAYS,
    OBJECT_ID,
    SHAPE,
    BYTES,
    RASTER,
    GUID,
    GLOBAL_ID,
    XML,
    INT64
};
enum { ROWS, INDEX };
enum { VERSION = 3, HEADER = 40, FIELDS_AT = 32, INDEX_HEADER = 16, BLOCK_ROWS = 1024, IN_UTF8 = 1 << 8 };
enum { NULLABLE = 1, HAS_DEFAULT = 4, M_GRID = 2, Z_GRID = 4, NO_ZONE = -1 };

typedef struct field {
    uint8_t type, flags;
    int index; /* among the layer's fields; the shape has the next after them, and the id one more */
} field;

typedef struct table {
    const char *paths[2];
    field *fields;
    size_t count, null_bytes, offset_size;
    int shape_index, zone;
    double origin[2], scale;
} table;

static double get_double(od_reader *from)
{
    const uint8_t *at = od_get(from, 8);
    return at ? od_load_double(at) : 0;
}

static size_t get_u16(od_reader *from)
{
    size_t low = od_get_byte(from);
    return low | (size_t)od_get_byte(from) << 8;
}

/* A CRS; the origin, scale and tolerance of each axis; the extent; and the sizes of the index's grids. */
static void describe_shape(od_reader *from, table *into)
{
    od_get(from, get_u16(from));
    unsigned grids = od_get_byte(from), more = !!(grids & M_GRID) + !!(grids & Z_GRID);
    into->origin[0] = get_double(from);
    into->origin[1] = get_double(from);
    into->scale = get_double(from);
    od_get(from, 8 * (3 * more + 5) + 1);
    od_get(from, 8 * (uint64_t)od_get_u32(from));
}

static bool describe_fields(od_reader *from, od_arena *arena, table *into)
{
    size_t nullables = 0;
    int index = 0;
    od_get_u32(from);
    uint32_t layer_flags = od_get_u32(from); /* the highest two are for Z and M */
    into->count = get_u16(from);
    into->fields = od_arena_alloc(arena, into->count, sizeof(field));
    for (field *next = into->fields; next && next < into->fields + into->count; next++) {
        for (int name = 0; name < 2; name++)
            od_get(from, 2 * (size_t)od_get_byte(from));
        unsigned type = next->type = od_get_byte(from);
        od_get(from, type == TEXT ? 4 : 1);
        next->flags = od_get_byte(from);
        next->index = type == SHAPE ? into->shape_index : type == OBJECT_ID ? into->shape_index + 1 : index++;
        nullables += next->flags & NULLABLE;
        uint64_t default_size = type == TEXT                    ? od_get_varint(from)
                                : type <= DAYS || type == INT64 ? od_get_byte(from)
                                                                : 0;
        od_get(from, next->flags & HAS_DEFAULT ? default_size : 0);
        if (type == SHAPE)
            describe_shape(from, into);
        from->failed |= type == RASTER || type > INT64;
    }
    into->null_bytes = (nullables + 7) / 8;
    return into->fields && !from->failed && index == into->shape_index && layer_flags & IN_UTF8 &&
           !(layer_flags >> 30);
}

static od_span get_sized(od_file_window *window, const char *path, uint64_t at)
{
    const uint8_t *start = od_file_window_get(window, path, at, 4);
    uint32_t size = start ? od_load_u32(start) : 0;
    start = od_file_window_get(window, path, at + 4, size);
    return (od_span){start, start ? size : 0};
}

static bool describe(const od_input *input, od_file_window *windows, od_arena *arena, table *into)
{
    const uint8_t *index = od_file_window_get(&windows[INDEX], into->paths[INDEX], 0, INDEX_HEADER);
    const uint8_t *header = od_file_window_get(&windows[ROWS], into->paths[ROWS], 0, HEADER);
    if (!index || !header || od_load_u32(index) != VERSION || od_load_u32(header) != VERSION ||
        od_load_u32(index + 4) != (input->declared + BLOCK_ROWS - 1) / BLOCK_ROWS ||
        od_load_u32(index + 8) != input->declared || od_load_u32(header + 4) != input->declared)
        return false;
    into->offset_size = od_load_u32(index + 12);
    od_reader fields =
        od_reader_of(get_sized(&windows[ROWS], into->paths[ROWS], od_load_u64(header + FIELDS_AT)));
    return into->offset_size < 8 && describe_fields(&fields, arena, into);
}

/* Seven bits a byte, the lowest first; but the first byte gives one of them for the sign. */
static uint64_t get_step(od_reader *from)
{
    unsigned first = od_get_byte(from);
    uint64_t high = first & 0x80 ? od_get_varint(from) : 0, size = high << 6 | (first & 0x3F);
    from->failed |= high >> 49 != 0;
    return first & 0x40 ? 0 - size : size;
}

/* Vertices lie on a grid. A point counts from 1, as 0 is for an empty one; a line goes in steps. */
static bool convert_shape(const table *of, od_span cell, OGRwkbGeometryType shape, od_arena *arena,
                          od_value *value)
{
    od_reader from = od_reader_of(cell);
    bool is_point = shape == wkbPoint;
    if (od_get_varint(&from) != (is_point ? 1U : shape == wkbMultiLineString ? 3U : 5U))
        return false;
    uint64_t count = is_point ? 1 : od_get_varint(&from), place[2] = {0};
    if (!count || count > cell.size || (!is_point && od_get_varint(&from) != 1))
        return false;
    for (int corner = 0; !is_point && corner < 4; corner++)
        od_get_varint(&from);
    uint8_t *to = od_geometry_of_run(shape, (uint32_t)count, arena, value);
    for (size_t i = 0; to && i < 2 * count; i++, to += 8) {
        place[i % 2] += is_point ? od_get_varint(&from) - 1 : get_step(&from);
        from.failed |= is_point && place[i % 2] > INT64_MAX;
        double real = (double)(int64_t)place[i % 2] / of->scale + of->origin[i % 2];
        memcpy(to, &real, sizeof real);
    }
    return to && !from.failed && !from.left && od_direct_wkb(value->bytes);
}

/* GDAL's versions agree only on whole seconds, from 1970 on. */
static bool convert_days(double days, int zone, od_value *value)
{
    enum { DAYS_TO_1970 = 25569, DAYS_TO_9999 = 2958000 };
    double seconds = (days - DAYS_TO_1970) * 3600 * 24;
    if (zone == NO_ZONE || !(days >= DAYS_TO_1970 && days < DAYS_TO_9999) ||
        fabs(seconds - round(seconds)) > 5e-5)
        return false;
    *value = (od_value){.tag = OD_DATETIME, .moment = od_moment_at(llround(seconds) * 1000)};
    value->moment.zone = (uint8_t)zone;
    return true;
}

static od_value text_of_guid(const uint8_t *at, od_arena *arena)
{
    uint64_t rest = CPL_SWAP64(od_load_u64(at + 8));
    uint32_t middle = od_load_u32(at + 4);
    return od_text(od_arena_printf(arena, "{%08X-%04X-%04X-%04X-%012" PRIX64 "}", od_load_u32(at),
                                   middle & 0xFFFF, middle >> 16, (unsigned)(rest >> 48), rest << 16 >> 16));
}

static bool convert_cell(const table *of, unsigned type, od_span cell, const od_column *column,
                         od_arena *arena, od_value *value)
{
    const uint8_t *at = cell.data;
    float narrow;
    switch (type) {
    case INT16:
    case INT32:
        *value = od_integer(type == INT16 ? (int16_t)(at[0] | at[1] << 8) : (int32_t)od_load_u32(at));
        return column->type == OFTInteger;
    case INT64:
        *value = od_integer((int64_t)od_load_u64(at));
        return column->type == OFTInteger64;
    case FLOAT32:
        memcpy(&narrow, &(uint32_t){od_load_u32(at)}, sizeof narrow);
        *value = od_value_of_real(column, narrow);
        return column->type == OFTReal && !isnan(narrow);
    case FLOAT64:
        *value = od_real(od_load_double(at));
        return column->type == OFTReal && column->subtype == OFSTNone && !isnan(value->real);
    case DAYS:
        return column->type == OFTDateTime && convert_days(od_load_double(at), of->zone, value);
    case SHAPE:
        return convert_shape(of, cell, column->shape, arena, value);
    case BYTES:
        *value = od_bytes(OD_BINARY, od_arena_span(arena, cell));
        return column->type == OFTBinary;
    default:
        *value = type == TEXT || type == XML ? od_text(od_arena_copy(arena, cell)) : text_of_guid(at, arena);
        return column->type == OFTString;
    }
}

typedef struct cell {
    od_span bytes; /* without data if it is null */
    unsigned type;
} cell;

/* False unless the cells fill the row exactly. */
static bool cut_row(const table *of, od_span row, cell *cells)
{
    static const uint8_t sizes[] = {2, 4, 4, 8, [DAYS] = 8, [GUID] = 16, 16, [INT64] = 8};
    od_reader from = od_reader_of(row);
    const uint8_t *nulls = od_get(&from, of->null_bytes);
    size_t bit = 0;
    for (const field *next = of->fields; nulls && next < of->fields + of->count; next++) {
        bool is_null = next->flags & NULLABLE && nulls[bit / 8] >> bit % 8 & 1;
        bit += next->flags & NULLABLE;
        if (is_null || next->type == OBJECT_ID)
            continue;
        uint64_t size = sizes[next->type] ? sizes[next->type] : od_get_varint(&from);
        cells[next->index] = (cell){{od_get(&from, size), size}, next->type};
    }
    return !from.failed && !from.left;
}

static size_t read_record(const void *context, const od_plain_request *request)
{
    const table *of = context;
    uint8_t offset[8] = {0};
    const uint8_t *entry =
        od_file_window_get(&request->windows[INDEX], of->paths[INDEX],
                           INDEX_HEADER + (uint64_t)request->position * of->offset_size, of->offset_size);
    if (!entry || od_load_u64(memcpy(offset, entry, of->offset_size)) < HEADER)
        return 0;
    od_span row = get_sized(&request->windows[ROWS], of->paths[ROWS], od_load_u64(offset));
    cell *cells = od_arena_alloc(request->arena, (size_t)of->shape_index + 1, sizeof *cells);
    if (!row.data || !cells || !cut_row(of, row, cells))
        return 0;
    for (size_t i = request->links->count; i--;) {
        const od_link *link = &request->links->items[i];
        const cell *its = &cells[link->kind == OD_LINK_FIELD ? link->index : of->shape_index];
        if (link->kind != OD_LINK_FID && its->bytes.data &&
            !convert_cell(of, its->type, its->bytes, &link->own, request->arena,
                          &request->values[link->column]))
            return 0;
    }
    return row.size;
}

/* A table's files are named after its FID in the catalogue; 0 if it is not there. */
static int64_t find_number(const od_handle *handle)
{
    OGRLayerH catalogue = GDALDatasetGetLayerByName(handle->dataset, "GDB_SystemCatalog");
    int name = catalogue ? OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(catalogue), "Name") : -1;
    int64_t number = 0, found = 0;
    if (name < 0)
        return 0;
    OGR_L_ResetReading(catalogue);
    for (OGRFeatureH row; (row = OGR_L_GetNextFeature(catalogue)); OGR_F_Destroy(row))
        if (EQUAL(OGR_F_GetFieldAsString(row, name), OGR_L_GetName(handle->layer)) && !found++)
            number = OGR_F_GetFID(row);
    return found == 1 ? number : 0;
}

/* GDAL gives all times of a table one zone, by the table's definition. The first rows show which. */
static int find_zone(const od_input *input, const table *of)
{
    int zone = NO_ZONE, rows = 0;
    OGR_L_ResetReading(input->handle.layer);
    for (OGRFeatureH row;
         zone == NO_ZONE && rows++ < 100 && (row = OGR_L_GetNextFeature(input->handle.layer));
         OGR_F_Destroy(row))
        for (const field *next = of->fields; next < of->fields + of->count; next++)
            if (next->type == DAYS && OGR_F_IsFieldSetAndNotNull(row, next->index))
                zone = OGR_F_GetRawFieldRef(row, next->index)->Date.TZFlag;
    return zone;
}

od_plain_reader od_plain_geodatabase(const od_input *input, od_arena *arena)
{
    OGRwkbGeometryType shape = OGR_L_GetGeomType(input->handle.layer);
    table *made = od_arena_alloc(arena, 1, sizeof *made);
    if (!made ||
        (shape != wkbNone && shape != wkbPoint && shape != wkbMultiLineString && shape != wkbMultiPolygon))
        return (od_plain_reader){0};
    od_file_window windows[2] = {0};
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    const char *stem = od_path_join(arena, input->part->name,
                                    od_arena_printf(arena, "a%08" PRIx64, find_number(&input->handle)));
    *made =
        (table){{od_arena_printf(arena, "%s.gdbtable", stem), od_arena_printf(arena, "%s.gdbtablx", stem)},
                .shape_index = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(input->handle.layer))};
    bool known = describe(input, windows, arena, made);
    made->zone = known ? find_zone(input, made) : NO_ZONE;
    od_file_window_close(&windows[ROWS]);
    od_file_window_close(&windows[INDEX]);
    known &= od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL) == OGRDELTA_OK;
    return (od_plain_reader){known ? read_record : NULL, made};
}
