/* GDAL parses all of a GeoJSON file merely to find its columns, on one thread. For a large file it is shown a
 * sample instead: a file in memory with the same head and tail, and with each feature that can change the
 * answer. So the layer, its columns and their types are still GDAL's, in any release. */
#ifndef OD_GEOJSON_SAMPLE_H
#define OD_GEOJSON_SAMPLE_H

#include "source/handle.h"
#include "source/locate/delivery.h"

/* Starts as {0}, which is none. */
typedef struct od_geojson_sample {
    od_part part;     /* as the file's own, but for the name */
    const char *path; /* that name without a driver's prefix */
    int64_t features; /* in the whole file */
} od_geojson_sample;

/* If the part is a large GeoJSON or GeoJSONSeq file, this makes its sample and opens the handle on that. It
 * leaves both empty for any other part, and whenever something is amiss: GDAL then judges the file itself. A
 * file that has a sample suits od_json_cutter. */
void od_geojson_sample_open(od_opener *opener, const od_part *part, int threads, od_arena *arena,
                            od_geojson_sample *sample, od_handle *handle);

/* Call it after the handle is closed. */
void od_geojson_sample_free(od_geojson_sample *sample);

#endif
