/* A schema lists the columns of a delivery, fields and geometries alike, with OGR's types. A row is an
 * array with one value for each column. */
#ifndef OD_SCHEMA_H
#define OD_SCHEMA_H

#include <ogr_api.h>

#include "base/arena.h"

typedef struct od_column {
    const char *name; /* may be "" for a geometry */
    bool is_geometry;

    OGRFieldType type;
    OGRFieldSubType subtype;
    int width, precision;
    bool has_micros; /* in a table of the output: one of its times has microseconds. It is not stored */

    OGRwkbGeometryType shape;
    const char *crs; /* WKT2, or NULL if unknown. Coordinates are in GDAL's traditional GIS order */

    /* What the supplier says of a field; NULL if nothing. None of it bears on what is a change. */
    const char *alias, *comment, *domain;
    od_span domain_bytes; /* see domain.h */
} od_column;

/* Starts as {0}. An arena owns it. Fields and geometries may come in any order. */
typedef struct od_schema {
    od_column *columns;
    size_t count, capacity;

    const char *alias, *comment; /* of the layer, or NULL */
    od_span relationships;       /* those in which it is the left table: see relationship.h */
} od_schema;

/* Appends a copy, and returns its index. A failure shows in the arena, and returns -1. */
int od_schema_add(od_schema *schema, od_arena *arena, const od_column *column);

/* A failure shows in the arena. */
od_schema od_schema_copy(const od_schema *schema, od_arena *arena);

/* Whether both have a domain, of the same name and content. */
bool od_same_domain(const od_column *a, const od_column *b);

/* The index of the field, or of the geometry column, of that name; or -1. */
int od_schema_find(const od_schema *schema, const char *name, bool is_geometry);

size_t od_schema_geometry_count(const od_schema *schema);

/* The column of `schema` that holds what `column` of `from` does, or -1. Names decide, except that the
 * only geometry of one is the only geometry of the other. */
int od_schema_partner(const od_schema *schema, const od_schema *from, const od_column *column);

/* Widens `column` so that it also holds every value that `other` can. With its type it loses its domain. */
void od_column_widen(od_column *column, const od_column *other);

/* A geometry type that holds both. wkbNone holds nothing. */
OGRwkbGeometryType od_shape_widen(OGRwkbGeometryType a, OGRwkbGeometryType b);

/* A varint count, then for each column: its name and CRS as record values, and as varints whether it is a
 * geometry, and OGR's type, subtype, width, precision and geometry type.
 *
 * If anything more is known, there follow the layer's alias and comment, its relationships behind a varint
 * length, and for each column its alias, comment and domain's name. After a name comes a varint: the position
 * of the first column with that domain, and if that is this one, its bytes behind a varint length. */
void od_schema_put(od_buffer *out, const od_schema *schema);
bool od_schema_get(od_span bytes, od_arena *arena, od_schema *schema);

#endif
