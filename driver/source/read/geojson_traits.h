/* Tells which features of a GeoJSON file can change the layer that GDAL makes of it. A trait is something
 * that GDAL goes by: that a property has a value of some kind, that it follows another, or that a geometry is
 * of some type. A feature whose traits have all been met tells GDAL nothing new. */
#ifndef OD_GEOJSON_TRAITS_H
#define OD_GEOJSON_TRAITS_H

#include "source/read/json_items.h"

/* Those that were met so far. Starts as {0}. */
typedef struct od_traits {
    struct od_trait *slots;
    size_t capacity, count;
    uint64_t features;
    size_t largest;
    bool any_new, unusual; /* of the current feature */
} od_traits;

typedef enum od_novelty {
    OD_FEATURE_KNOWN,
    OD_FEATURE_NEW,
    OD_FEATURE_UNUSUAL, /* nothing can be said of this file; also for lack of memory */
} od_novelty;

/* Takes the features in the file's order. `was_tidied` comes from od_json_items_parse. GDAL may report errors
 * meanwhile, which mean nothing. */
od_novelty od_traits_add(od_traits *traits, const od_item *feature, bool was_tidied);
void od_traits_free(od_traits *traits);

#endif
