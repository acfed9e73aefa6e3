#include "source/read/direct_values.h"
#include "source/read/plain_records.h"

enum { HEADER = 100, ENTRY = 8, VERTEX = 16 };

/* From the start of a record of the .shp, which is its number and its size. */
enum { SIZE_AT = 4, TYPE_AT = 8, POINT_AT = 12, PARTS_AT = 44, COUNT_AT = 48, FIRST_AT = 52, RUN_AT = 56 };

static bool convert_shape(od_span record, OGRwkbGeometryType shape, od_arena *arena, od_value *value)
{
    const uint8_t *at = record.data;
    size_t from = shape == wkbPoint ? POINT_AT : RUN_AT;
    if (record.size < from + VERTEX || od_load_u32(at + TYPE_AT) != 2 * (uint32_t)shape - 1)
        return false;
    uint32_t count = shape == wkbPoint ? 1 : od_load_u32(at + COUNT_AT);
    if (record.size != from + VERTEX * (uint64_t)count ||
        (shape != wkbPoint && (od_load_u32(at + PARTS_AT) != 1 || od_load_u32(at + FIRST_AT))))
        return false;
    uint8_t *vertices = od_geometry_of_run(shape, count, arena, value);
    if (vertices)
        memcpy(vertices, at + from, record.size - from);
    return vertices && (shape != wkbPoint || od_direct_wkb(value->bytes));
}

/* Empty unless the index and the record agree on its size. */
static od_span get_shape(const od_shapefile *file, const od_plain_request *request)
{
    const uint8_t *entry = od_file_window_get(&request->windows[OD_SHX], file->paths[OD_SHX],
                                              HEADER + (uint64_t)request->position * ENTRY, ENTRY);
    if (!entry || od_shapefile_words(entry) < HEADER)
        return (od_span){0};
    uint64_t size = ENTRY + od_shapefile_words(entry + SIZE_AT);
    const uint8_t *shape =
        od_file_window_get(&request->windows[OD_SHP], file->paths[OD_SHP], od_shapefile_words(entry), size);
    return shape && memcmp(shape + SIZE_AT, entry + SIZE_AT, 4) == 0 ? (od_span){shape, size} : (od_span){0};
}

static size_t read_record(const void *table, const od_plain_request *request)
{
    const od_shapefile *file = ((const od_dbase_table *)table)->file;
    size_t size = file->record_size;
    const uint8_t *row = od_file_window_get(&request->windows[OD_DBF], file->paths[OD_DBF],
                                            file->header_size + (uint64_t)request->position * size, size);
    if (!row || *row != ' ')
        return 0;
    /* The shape comes last, and is what most often is not plain. */
    for (size_t i = request->links->count; i--;) {
        const od_link *link = &request->links->items[i];
        od_value *value = &request->values[link->column];
        od_span shape = link->kind == OD_LINK_GEOMETRY ? get_shape(file, request) : (od_span){0};
        size += shape.size;
        if (link->kind == OD_LINK_GEOMETRY
                ? !shape.data || !convert_shape(shape, link->own.shape, request->arena, value)
                : link->kind == OD_LINK_FIELD && !od_dbase_cell(table, row, link, request->arena, value))
            return 0;
    }
    return size;
}

od_plain_reader od_plain_shapefile(const od_input *input, const od_dbase_table *table)
{
    OGRwkbGeometryType shape = OGR_L_GetGeomType(input->handle.layer);
    bool is_flat = shape == wkbNone || shape == wkbPoint || shape == wkbLineString || shape == wkbPolygon;
    return (od_plain_reader){is_flat ? read_record : NULL, table};
}
