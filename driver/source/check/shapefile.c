#include "source/check/shapefile.h"

#include <inttypes.h>

#include "source/locate/dataset_name.h"

enum { SHP_HEADER = 100, SHP_TYPE_AT = 32, SHP_BOX_AT = 36, ENTRY = 8, VERTEX = 16, DBF_HEADER = 12 };
enum { TYPE_POINT = 1, TYPE_MULTIPOINT = 8, COUNTS_AT = 36, SHAPE_START = 44, DBF_MAX_RECORD = 65536 };

#define REMEDY "; get the delivery again"

static bool all_zero(const uint8_t *bytes, size_t size)
{
    return size && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

od_status od_shapefile_read(const od_shapefile *shapefile, od_shapefile_probe *probe, od_sidecar which,
                            uint64_t offset, void *bytes, size_t size, od_error *error)
{
    if (!probe->files[which])
        probe->files[which] = VSIFOpenL(shapefile->paths[which], "rb");
    VSILFILE *file = probe->files[which];
    if (!file)
        return od_fail(error, "%s cannot be opened; check its permissions", shapefile->paths[which]);
    if (VSIFSeekL(file, offset, SEEK_SET) != 0 || VSIFReadL(bytes, 1, size, file) != size)
        return od_fail(error, "%s is cut short" REMEDY, shapefile->paths[which]);
    return OGRDELTA_OK;
}

void od_shapefile_probe_close(od_shapefile_probe *probe)
{
    for (size_t i = 0; i < OD_SIDECARS; i++)
        if (probe->files[i])
            VSIFCloseL(probe->files[i]);
    *probe = (od_shapefile_probe){0};
}

static od_status refuse_zeros(const od_shapefile *shapefile, od_sidecar which, int64_t record,
                              od_error *error)
{
    return od_fail(error, "%s is damaged: it has zeros in place of feature %" PRId64 REMEDY,
                   shapefile->paths[which], record);
}

/* Where the record's header starts in the .shp, and the size of what follows the header. */
static od_status locate(const od_shapefile *shapefile, od_shapefile_probe *probe, int64_t record,
                        uint64_t *offset, uint64_t *size, od_error *error)
{
    uint8_t entry[ENTRY];
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHX, SHP_HEADER + (uint64_t)record * ENTRY, entry, ENTRY,
                             error));
    *offset = od_shapefile_words(entry);
    *size = od_shapefile_words(entry + 4);
    return *offset < SHP_HEADER ? refuse_zeros(shapefile, OD_SHX, record, error) : OGRDELTA_OK;
}

od_status od_shapefile_check_shape(const od_shapefile *shapefile, od_shapefile_probe *probe, int64_t record,
                                   od_error *error)
{
    uint64_t offset, size;
    uint8_t header[ENTRY + 4];
    OD_TRY(locate(shapefile, probe, record, &offset, &size, error));
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHP, offset, header, size ? sizeof header : ENTRY, error));
    /* Even a record without a shape states its length. */
    return size && all_zero(header + 4, ENTRY) ? refuse_zeros(shapefile, OD_SHP, record, error) : OGRDELTA_OK;
}

od_status od_shapefile_check_values(const od_shapefile *shapefile, od_shapefile_probe *probe, int64_t record,
                                    od_error *error)
{
    uint8_t bytes[DBF_MAX_RECORD];
    OD_TRY(od_shapefile_read(shapefile, probe, OD_DBF,
                             shapefile->header_size + (uint64_t)record * shapefile->record_size, bytes,
                             shapefile->record_size, error));
    /* Even a record without values starts with a blank. */
    return all_zero(bytes, shapefile->record_size) ? refuse_zeros(shapefile, OD_DBF, record, error)
                                                   : OGRDELTA_OK;
}

/* How many bytes the flat shape needs by its own counts, or 0 if it has no vertex. */
static uint64_t size_of_shape(const uint8_t start[SHAPE_START])
{
    uint32_t type = od_load_u32(start);
    if (type <= TYPE_POINT)
        return type ? 4 + VERTEX : 0;
    bool has_parts = type != TYPE_MULTIPOINT;
    uint64_t parts = has_parts ? od_load_u32(start + COUNTS_AT) : 0;
    uint64_t vertices = od_load_u32(start + COUNTS_AT + (has_parts ? 4 : 0));
    return vertices ? (has_parts ? SHAPE_START : SHAPE_START - 4) + 4 * parts + VERTEX * vertices : 0;
}

/* Zeros that start within the last shape leave a long record without vertices, or a last vertex on the X
 * axis, outside the file's box. */
static od_status check_last_shape(const od_shapefile *shapefile, od_shapefile_probe *probe, od_error *error)
{
    uint64_t offset, size;
    uint8_t header[SHP_HEADER], start[SHAPE_START] = {0}, y[VERTEX / 2];
    int64_t last = shapefile->records - 1;
    OD_TRY(locate(shapefile, probe, last, &offset, &size, error));
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHP, 0, header, sizeof header, error));
    if (size < 4 + VERTEX)
        return OGRDELTA_OK;
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHP, offset + ENTRY, start,
                             size < sizeof start ? size : sizeof start, error));
    uint64_t used = size_of_shape(start);
    if (od_load_u32(header + SHP_TYPE_AT) > TYPE_MULTIPOINT || od_load_u32(start) > TYPE_MULTIPOINT)
        return OGRDELTA_OK;
    if (!used)
        return size > SHAPE_START + 4 ? refuse_zeros(shapefile, OD_SHP, last, error) : OGRDELTA_OK;
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHP, offset + ENTRY + used - sizeof y, y, sizeof y, error));
    bool outside =
        od_load_double(header + SHP_BOX_AT + 8) > 0 || od_load_double(header + SHP_BOX_AT + 24) < 0;
    return outside && all_zero(y, sizeof y) ? refuse_zeros(shapefile, OD_SHP, last, error) : OGRDELTA_OK;
}

/* Zeros that start within the last record run on over the mark that ends the file. Some writers pad with
 * zeros, but then the first record shows it too. */
static od_status check_last_value(const od_shapefile *shapefile, od_shapefile_probe *probe, od_error *error)
{
    uint64_t start = shapefile->header_size, size = shapefile->record_size;
    uint8_t first, last, mark;
    OD_TRY(od_shapefile_read(shapefile, probe, OD_DBF, start + size - 1, &first, 1, error));
    OD_TRY(od_shapefile_read(shapefile, probe, OD_DBF, start + (uint64_t)shapefile->records * size - 1, &last,
                             1, error));
    if (first && !last && VSIFReadL(&mark, 1, 1, probe->files[OD_DBF]) == 1 && !mark)
        return refuse_zeros(shapefile, OD_DBF, shapefile->records - 1, error);
    return OGRDELTA_OK;
}

static od_status read_counts(od_shapefile *shapefile, od_shapefile_probe *probe, od_error *error)
{
    uint8_t header[SHP_HEADER];
    OD_TRY(od_shapefile_read(shapefile, probe, OD_DBF, 0, header, DBF_HEADER, error));
    shapefile->records = od_load_u32(header + 4);
    shapefile->header_size = od_load_u32(header + 8) & 0xFFFF;
    shapefile->record_size = od_load_u32(header + 8) >> 16;
    if (!shapefile->record_size)
        return od_fail(error, "%s is damaged: its header is not that of a table" REMEDY,
                       shapefile->paths[OD_DBF]);
    if (!shapefile->paths[OD_SHP])
        return OGRDELTA_OK;
    OD_TRY(od_shapefile_read(shapefile, probe, OD_SHX, 0, header, SHP_HEADER, error));
    uint64_t size = od_shapefile_words(header + 24),
             shapes = size < SHP_HEADER ? 0 : (size - SHP_HEADER) / ENTRY;
    if (shapes != (uint64_t)shapefile->records)
        return od_fail(error, "%s has %s shapes, but its .dbf has %s records" REMEDY,
                       shapefile->paths[OD_SHP], od_grouped(shapes).text,
                       od_grouped((uint64_t)shapefile->records).text);
    return OGRDELTA_OK;
}

od_status od_shapefile_inspect(const char *path, bool every_record, od_arena *arena, od_shapefile *shapefile,
                               od_error *error)
{
    *shapefile =
        (od_shapefile){.paths = {od_path_sidecar(arena, path, ".shp"), od_path_sidecar(arena, path, ".shx"),
                                 od_path_sidecar(arena, path, ".dbf")}};
    OD_TRY(od_arena_check(arena, error));
    bool shapes = shapefile->paths[OD_SHP] != NULL;
    if (shapes && !(shapefile->paths[OD_SHX] && shapefile->paths[OD_DBF]))
        return od_fail(error, "%s has no .%s file beside it; get all the files of the delivery",
                       shapefile->paths[OD_SHP], shapefile->paths[OD_DBF] ? "shx" : "dbf");
    if (!shapefile->paths[OD_DBF])
        return OGRDELTA_OK;

    od_status status;
    od_shapefile_probe probe = {0};
    OD_GOTO(read_counts(shapefile, &probe, error));
    if (!shapefile->records)
        goto cleanup;
    for (int64_t record = every_record ? 0 : shapefile->records - 1; record < shapefile->records; record++)
        OD_GOTO(od_shapefile_check_values(shapefile, &probe, record, error));
    OD_GOTO(check_last_value(shapefile, &probe, error));
    if (shapes) {
        OD_GOTO(od_shapefile_check_shape(shapefile, &probe, shapefile->records - 1, error));
        OD_GOTO(check_last_shape(shapefile, &probe, error));
    }
cleanup:
    od_shapefile_probe_close(&probe);
    return status;
}
