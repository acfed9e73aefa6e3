#include "base/where.h"

#include <memory>
#include <ogr_feature.h>
#include <ogr_swq.h>

od_where *od_where_new(OGRFeatureDefnH definition, const char *condition)
{
    auto query = std::make_unique<OGRFeatureQuery>();
    const bool compiled = query->Compile(OGRFeatureDefn::FromHandle(definition), condition) == OGRERR_NONE;
    return compiled ? reinterpret_cast<od_where *>(query.release()) : nullptr;
}

// GDAL 3.6 fails a whole condition that compares a null time, as in "valid_to > x OR valid_to IS NULL", which
// QGIS's temporal controller asks. It compares a null text rightly.
static void TakeNullTimesAsText(swq_expr_node *node, const OGRFeature *feature)
{
    for (int i = 0; node->eNodeType == SNT_OPERATION && i < node->nSubExprCount; i++)
        TakeNullTimesAsText(node->papoSubExpr[i], feature);
    if (node->eNodeType != SNT_COLUMN || node->field_index >= feature->GetFieldCount())
        return;
    const OGRFieldType type = feature->GetFieldDefnRef(node->field_index)->GetType();
    if (type == OFTDate || type == OFTTime || type == OFTDateTime)
        node->field_type = feature->IsFieldSetAndNotNull(node->field_index) ? SWQ_TIMESTAMP : SWQ_STRING;
}

bool od_where_holds(od_where *where, OGRFeatureH feature)
{
    auto *query = reinterpret_cast<OGRFeatureQuery *>(where);
    TakeNullTimesAsText(static_cast<swq_expr_node *>(query->GetSWQExpr()), OGRFeature::FromHandle(feature));
    return query->Evaluate(OGRFeature::FromHandle(feature));
}

void od_where_free(od_where *where)
{
    delete reinterpret_cast<OGRFeatureQuery *>(where);
}
