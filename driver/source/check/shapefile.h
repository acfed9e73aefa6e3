/* Finds damage in a Shapefile that GDAL would read without a word: a missing .dbf, files that disagree on the
 * number of records, and records that an interrupted copy left as zeros. */
#ifndef OD_SHAPEFILE_H
#define OD_SHAPEFILE_H

#include <cpl_vsi.h>

#include "base/arena.h"

typedef enum od_sidecar { OD_SHP, OD_SHX, OD_DBF, OD_SIDECARS } od_sidecar;

/* It is {0} for another format. A table alone has no .shp and no .shx. */
typedef struct od_shapefile {
    const char *paths[OD_SIDECARS];
    int64_t records; /* with those flagged as deleted */
    uint32_t header_size, record_size;
} od_shapefile;

/* Checks that the files that go with `path` are all there, agree on the count and end as they should.
 * `every_record` also checks those before the last, for when a filter would hide them. */
od_status od_shapefile_inspect(const char *path, bool every_record, od_arena *arena, od_shapefile *shapefile,
                               od_error *error);

/* An offset or a size, in bytes. The files count in pairs of them, big-endian. */
static inline uint64_t od_shapefile_words(const uint8_t *at)
{
    return 2 * (uint64_t)CPL_SWAP32(od_load_u32(at));
}

/* The open files. Starts as {0}, and is for one thread. */
typedef struct od_shapefile_probe {
    VSILFILE *files[OD_SIDECARS];
} od_shapefile_probe;

/* Reads bytes of one of the files. */
od_status od_shapefile_read(const od_shapefile *shapefile, od_shapefile_probe *probe, od_sidecar which,
                            uint64_t offset, void *bytes, size_t size, od_error *error);

/* These tell a record with no shape, or with no values, from one that was overwritten with zeros. */
od_status od_shapefile_check_shape(const od_shapefile *shapefile, od_shapefile_probe *probe, int64_t record,
                                   od_error *error);
od_status od_shapefile_check_values(const od_shapefile *shapefile, od_shapefile_probe *probe, int64_t record,
                                    od_error *error);
void od_shapefile_probe_close(od_shapefile_probe *probe);

#endif
