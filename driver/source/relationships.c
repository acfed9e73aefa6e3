/* The relationships of a delivery, under the names that the policy gives its layers and columns. */
#include <cpl_string.h>

#include "base/relationship.h"
#include "source/internal.h"

static bool same_delivery(const od_source_policy *a, const od_source_policy *b)
{
    return a->is_own == b->is_own && (!a->is_own || strcmp(a->path, b->path) == 0);
}

/* The policy of the layer that reads `table`, or NULL. `own` is that of the layer that is open. */
static const od_policy *reader_of(const od_policy *own, OGRLayerH layer, const char *table)
{
    if (od_name_equal(table, OGR_L_GetName(layer)))
        return own;
    for (size_t i = 0; own->dataset && i < own->dataset->layer_count; i++) {
        const od_policy *other = own->dataset->layers[i];
        if (!other->source.sql && same_delivery(&own->source, &other->source) &&
            od_name_equal(table, other->source.layer ? other->source.layer : other->layer))
            return other;
    }
    return NULL;
}

/* It frees `fields`. */
static od_strings columns_of(const od_policy *policy, char **fields, od_arena *arena)
{
    od_strings names = {0};
    for (char **field = fields; policy && field && *field; field++)
        od_strings_add(&names, arena, od_column_name(policy, *field, arena));
    CSLDestroy(fields);
    return names;
}

static void put_relationship(const od_policy *own, OGRLayerH layer, GDALRelationshipH from, od_arena *arena,
                             od_buffer *out)
{
    if (!od_name_equal(GDALRelationshipGetLeftTableName(from), OGR_L_GetName(layer)))
        return;
    const char *between = GDALRelationshipGetMappingTableName(from);
    const od_policy *right = reader_of(own, layer, GDALRelationshipGetRightTableName(from)),
                    *mapping = *between ? reader_of(own, layer, between) : NULL;
    if (!right || (*between && !mapping))
        return;
    od_relationship made = {
        .name = GDALRelationshipGetName(from),
        .forward_label = GDALRelationshipGetForwardPathLabel(from),
        .backward_label = GDALRelationshipGetBackwardPathLabel(from),
        .related_type = GDALRelationshipGetRelatedTableType(from),
        .left = own->layer,
        .right = right->layer,
        .mapping = mapping ? mapping->layer : "",
        .left_fields = columns_of(own, GDALRelationshipGetLeftTableFields(from), arena),
        .right_fields = columns_of(right, GDALRelationshipGetRightTableFields(from), arena),
        .left_mapping_fields = columns_of(mapping, GDALRelationshipGetLeftMappingTableFields(from), arena),
        .right_mapping_fields = columns_of(mapping, GDALRelationshipGetRightMappingTableFields(from), arena),
        .cardinality = GDALRelationshipGetCardinality(from),
        .type = GDALRelationshipGetType(from)};
    od_relationship_put(out, &made);
}

od_span od_relationships_read(const od_policy *policy, const od_handle *handle, od_arena *arena)
{
    od_buffer out = {0};
    char **names = GDALDatasetGetRelationshipNames(handle->dataset, NULL);
    for (char **name = names; name && *name; name++) {
        GDALRelationshipH relationship = GDALDatasetGetRelationship(handle->dataset, *name);
        if (relationship)
            put_relationship(policy, handle->layer, relationship, arena, &out);
    }
    CSLDestroy(names);
    return od_arena_take(arena, &out);
}
