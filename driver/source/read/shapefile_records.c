#include "source/read/shapefile_records.h"

#include "base/min_max.h"
#include "source/read/direct_values.h"

enum { WINDOW = 64 << 10, MOST_SHAPE = 1 << 20, INDEX_HEADER = 100, ENTRY = 8, VERTEX = 16 };

/* From the start of a record of the .shp, which is its number and its size. */
enum { SIZE_AT = 4, TYPE_AT = 8, POINT_AT = 12, PARTS_AT = 44, COUNT_AT = 48, FIRST_AT = 52, RUN_AT = 56 };

bool od_shapefile_is_plain(const od_input *input)
{
    OGRwkbGeometryType shape = OGR_L_GetGeomType(input->handle.layer);
    return shape == wkbNone || shape == wkbPoint || shape == wkbLineString || shape == wkbPolygon;
}

/* NULL unless the file has all those bytes. It reads ahead only while it is read in order, as a shape that
 * was edited may lie anywhere. */
static const uint8_t *fetch(const od_input *input, od_shapefile_records *files, od_sidecar which, uint64_t at,
                            size_t size)
{
    od_file_window *window = &files->windows[which];
    if (at < window->start || at + size > window->start + window->bytes.size) {
        size_t wanted = at == window->next ? OD_MAX(size, WINDOW) : size;
        window->bytes.size = 0;
        window->start = at;
        uint8_t *room = od_buffer_reserve(&window->bytes, wanted);
        if (!room || od_shapefile_read(&input->shapefile, &files->probe, which, at, room, size, NULL))
            return NULL;
        window->bytes.size = size + VSIFReadL(room + size, 1, wanted - size, files->probe.files[which]);
        /* After a long read, GDAL 3.13 answers a short step back from a stale buffer. This empties that. */
        if (VSIFSeekL(files->probe.files[which], 0, SEEK_END) != 0)
            return NULL;
    }
    window->next = at + size;
    return window->bytes.data + (at - window->start);
}

static bool convert_shape(od_span record, OGRwkbGeometryType shape, od_arena *arena, od_value *value)
{
    const uint8_t *at = record.data;
    size_t from = shape == wkbPoint ? POINT_AT : RUN_AT, header = 1 + 4 * (size_t)shape;
    if (record.size < from + VERTEX || od_load_u32(at + TYPE_AT) != 2 * (uint32_t)shape - 1)
        return false;
    uint64_t count = shape == wkbPoint ? 1 : od_load_u32(at + COUNT_AT);
    if (record.size != from + VERTEX * count ||
        (shape != wkbPoint && (od_load_u32(at + PARTS_AT) != 1 || od_load_u32(at + FIRST_AT))))
        return false;
    uint8_t *wkb = od_arena_alloc(arena, header + VERTEX * count, 1);
    if (!wkb)
        return false;
    wkb[0] = wkbNDR;
    od_save_u32(wkb + 1, shape);
    if (shape == wkbPolygon)
        od_save_u32(wkb + 5, 1);
    if (shape != wkbPoint)
        od_save_u32(wkb + header - 4, (uint32_t)count);
    memcpy(wkb + header, at + from, VERTEX * count);
    *value = od_bytes(OD_GEOMETRY, (od_span){wkb, header + VERTEX * count});
    return shape != wkbPoint || od_direct_wkb(value->bytes);
}

/* Empty unless the index and the record agree on its size. */
static od_span fetch_shape(const od_input *input, od_shapefile_records *files, int64_t record)
{
    const uint8_t *entry = fetch(input, files, OD_SHX, INDEX_HEADER + (uint64_t)record * ENTRY, ENTRY);
    uint64_t size = entry ? ENTRY + od_shapefile_words(entry + SIZE_AT) : UINT64_MAX;
    const uint8_t *shape = size <= MOST_SHAPE && od_shapefile_words(entry) >= INDEX_HEADER
                               ? fetch(input, files, OD_SHP, od_shapefile_words(entry), size)
                               : NULL;
    return shape && memcmp(shape + SIZE_AT, entry + SIZE_AT, 4) == 0 ? (od_span){shape, size} : (od_span){0};
}

size_t od_shapefile_record(const od_input *input, const od_dbase_table *table, od_shapefile_records *files,
                           int64_t record, const od_links *links, od_arena *arena, od_value *values)
{
    size_t size = input->shapefile.record_size;
    const uint8_t *row =
        fetch(input, files, OD_DBF, input->shapefile.header_size + (uint64_t)record * size, size);
    if (!row || *row != ' ')
        return 0;
    /* The shape comes last, and is what most often is not plain. */
    for (size_t i = links->count; i--;) {
        const od_link *link = &links->items[i];
        od_value *value = &values[link->column];
        if (link->kind == OD_LINK_FID) {
            *value = od_integer(record);
        } else if (link->kind == OD_LINK_GEOMETRY) {
            od_span shape = fetch_shape(input, files, record);
            if (!shape.data || !convert_shape(shape, link->own.shape, arena, value))
                return 0;
            size += shape.size;
        } else if (!od_dbase_cell(table, row, link, arena, value)) {
            return 0;
        }
    }
    return size;
}

void od_shapefile_records_close(od_shapefile_records *files)
{
    od_shapefile_probe_close(&files->probe);
    for (size_t i = 0; i < OD_SIDECARS; i++)
        od_buffer_free(&files->windows[i].bytes);
}
