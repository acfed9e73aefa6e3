/* Converts between OGR's features and our values: reading a field or a geometry of a delivery, and setting
 * a field of the output. */
#ifndef OD_FIELD_H
#define OD_FIELD_H

#include "base/schema.h"
#include "base/value.h"

/* The column of a field. It borrows the field's texts, and has no domain. */
od_column od_column_of_field(OGRFieldDefnH field);

/* The column that the items of a list would have. For any other column, the type stays. */
od_column od_column_of_items(const od_column *list);

/* A new field for the column, without its domain. The caller destroys it. */
OGRFieldDefnH od_field_of_column(const od_column *column);

/* Field `index` of the feature, which `column` describes. The value borrows from the feature, or for a
 * list from the arena. */
od_value od_field_get(OGRFeatureH feature, int index, const od_column *column, od_arena *arena);
od_value od_raw_field_get(const OGRField *raw, const od_column *column, od_arena *arena);

/* The geometry, or a null for NULL. The arena owns the WKB. */
od_status od_geometry_get(OGRGeometryH geometry, od_arena *arena, od_value *value, od_error *error);

/* Whether a field of that column holds the value without loss, after od_field_set has converted it. The
 * digits that are not compared may go: microseconds, and those of a fraction beyond a double. */
bool od_field_holds(const od_column *column, const od_value *value);

/* The same, whatever the width of the column. */
bool od_field_type_holds(const od_column *column, const od_value *value);

/* Sets field `index`, which `column` describes and which holds the value. */
void od_field_set(OGRFeatureH feature, int index, const od_column *column, const od_value *value,
                  od_buffer *scratch);

#endif
