/* A geometry as GeoJSON, in its own CRS and with every digit of each coordinate. */
#ifndef OD_FEED_GEOJSON_H
#define OD_FEED_GEOJSON_H

#include "base/json.h"

/* Writes the member `name`. `crs`, such as EPSG:25832, is named in it unless it is NULL. Where GeoJSON cannot
 * hold the geometry as it is, the member `wkb` does, in hexadecimal. */
od_status od_geojson_put(od_buffer *out, const char *name, od_span wkb, const char *crs, od_error *error);

#endif
