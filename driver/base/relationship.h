/* A relationship between two layers, with the members of GDAL's, as bytes that a store can keep. */
#ifndef OD_RELATIONSHIP_H
#define OD_RELATIONSHIP_H

#include <gdal.h>

#include "base/names.h"

typedef struct od_relationship {
    const char *name, *forward_label, *backward_label, *related_type;
    const char *left, *right, *mapping; /* layers. The last is "" if there is none */
    od_strings left_fields, right_fields, left_mapping_fields, right_mapping_fields;
    GDALRelationshipCardinality cardinality;
    GDALRelationshipType type;
} od_relationship;

/* The members in order: texts as record values, lists as a record's strings, and the rest as varints. */
void od_relationship_put(od_buffer *out, const od_relationship *relationship);

/* Reads the next. False if the bytes are at their end or malformed, or the arena fails. */
bool od_relationship_get(od_reader *reader, od_arena *arena, od_relationship *relationship);

/* The caller destroys it. */
GDALRelationshipH od_relationship_make(const od_relationship *relationship);

#endif
