/* Turns the features of a GeoJSON file into values, as they were written. GDAL still opens the file, and so
 * names the columns and gives them their types, but it reads no value: it would round long numbers, rewrite
 * text that looks like a date, and fit each value to the type that the other rows suggest. */
#ifndef OD_GEOJSON_H
#define OD_GEOJSON_H

#include "source/internal.h"
#include "source/read/json_items.h"

/* geojson.c */

extern const char *const od_path_to_features[];

/* Whether it is GeoJSON or GeoJSONSeq, and has no fields but the properties and the id. */
bool od_geojson_is_plain(const od_policy *policy, const od_handle *handle);

/* geojson_values.c */

/* Finds the field of a layer that a property belongs to. An arena owns it. */
typedef struct od_properties {
    struct od_property_name *names; /* sorted */
    size_t count;
    const char *separator; /* between the names of nested objects if they are flattened, else NULL */
} od_properties;

od_properties od_properties_of(OGRFeatureDefnH layout, const od_policy *policy, od_arena *arena);

/* Sets the cell of each field that `object` has a member for. Returns the name of a member that has no field,
 * in the arena, or NULL. */
const char *od_properties_find(const od_properties *properties, const od_item *object, const od_item **cells,
                               od_arena *arena);

/* The value of a property of that column, which is compared as `type`. It borrows from the item or the arena.
 */
od_value od_property_value(const od_item *item, const od_column *column, od_type type, od_arena *arena);

/* geojson_geometry.c */

/* The OGRwkbGeometryType that an object names, or 0. */
unsigned od_geojson_type(const od_item *geometry);

/* The geometry of a feature, or a null. The arena owns the WKB. A fourth number of a position is its M,
 * unless `keep_m` is false. The caller adds the file and the row to an error. */
od_status od_geojson_geometry(const od_item *feature, bool keep_m, od_arena *arena, od_value *value,
                              od_error *error);

/* json_check.c */

/* For a part that GDAL reads itself. If it is a JSON file, this refuses a value that GDAL would alter. */
od_status od_json_check(od_feed *feed, const char *name, od_error *error);

#endif
