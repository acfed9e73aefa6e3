#include "base/relationship.h"

#include "base/record.h"

void od_relationship_put(od_buffer *out, const od_relationship *from)
{
    const char *const texts[] = {from->name, from->forward_label, from->backward_label, from->related_type,
                                 from->left, from->right,         from->mapping};
    for (size_t i = 0; i < OD_COUNT(texts); i++)
        od_record_put_text(out, texts[i]);
    od_record_put_strings(out, &from->left_fields);
    od_record_put_strings(out, &from->right_fields);
    od_record_put_strings(out, &from->left_mapping_fields);
    od_record_put_strings(out, &from->right_mapping_fields);
    od_put_varint(out, from->cardinality);
    od_put_varint(out, from->type);
}

bool od_relationship_get(od_reader *reader, od_arena *arena, od_relationship *to)
{
    const char **const texts[] = {&to->name, &to->forward_label, &to->backward_label, &to->related_type,
                                  &to->left, &to->right,         &to->mapping};
    for (size_t i = 0; i < OD_COUNT(texts); i++) {
        *texts[i] = od_record_get_text(reader, arena);
        reader->failed |= !*texts[i];
    }
    to->left_fields = od_record_get_strings(reader, arena);
    to->right_fields = od_record_get_strings(reader, arena);
    to->left_mapping_fields = od_record_get_strings(reader, arena);
    to->right_mapping_fields = od_record_get_strings(reader, arena);
    uint64_t cardinality = od_get_varint(reader), type = od_get_varint(reader);
    if (reader->failed || arena->failed || cardinality > GRC_MANY_TO_MANY || type > GRT_AGGREGATION)
        return false;
    to->cardinality = (GDALRelationshipCardinality)cardinality;
    to->type = (GDALRelationshipType)type;
    return true;
}

GDALRelationshipH od_relationship_make(const od_relationship *from)
{
    GDALRelationshipH made = GDALRelationshipCreate(from->name, from->left, from->right, from->cardinality);
    GDALRelationshipSetMappingTableName(made, from->mapping);
    GDALRelationshipSetLeftTableFields(made, (CSLConstList)from->left_fields.items);
    GDALRelationshipSetRightTableFields(made, (CSLConstList)from->right_fields.items);
    GDALRelationshipSetLeftMappingTableFields(made, (CSLConstList)from->left_mapping_fields.items);
    GDALRelationshipSetRightMappingTableFields(made, (CSLConstList)from->right_mapping_fields.items);
    GDALRelationshipSetForwardPathLabel(made, from->forward_label);
    GDALRelationshipSetBackwardPathLabel(made, from->backward_label);
    GDALRelationshipSetRelatedTableType(made, from->related_type);
    GDALRelationshipSetType(made, from->type);
    return made;
}
