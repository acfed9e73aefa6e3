#include "ogr/layer.h"

#include "ogr/style.h"

namespace ogrdelta
{

Layer::Layer(GDALDataset *dataset, ogrdelta_table *table, ogrdelta_cursor *cursor, od_export *watch)
    : m_dataset(dataset), m_table(table), m_cursor(cursor, ogrdelta_cursor_close), m_watch(watch),
      m_definition(OGRFeatureDefn::FromHandle(ogrdelta_cursor_definition(cursor))),
      m_kindField(m_definition->GetFieldIndex("delta_kind"))
{
    OGRLayer::SetDescription(m_definition->GetName());
}

OD_CONST OGRFeatureDefn *Layer::GetLayerDefn() OD_CONST
{
    return m_definition;
}

GDALDataset *Layer::GetDataset()
{
    return m_dataset;
}

bool Layer::IsFiltered() const
{
    return m_poFilterGeom || m_poAttrQuery;
}

int Layer::TestCapability(const char *capability) OD_CONST
{
    for (const char *always : {OLCRandomRead, OLCFastGetExtent, OLCFastSpatialFilter, OLCStringsAsUTF8,
                               OLCIgnoreFields, OLCCurveGeometries, OLCMeasuredGeometries, OLCZGeometries})
        if (EQUAL(capability, always))
            return TRUE;
    return (EQUAL(capability, OLCFastFeatureCount) || EQUAL(capability, OLCFastSetNextByIndex)) &&
           !IsFiltered();
}

void Layer::Fail(const ogrdelta_error &error)
{
    CPLError(CE_Failure, CPLE_AppDefined, "%s", error.message);
    m_failed = true;
    od_export_read_failed(m_watch);
}

void Layer::ResetReading()
{
    m_next = 0;
    m_failed = false;
}

void Layer::SpatialFilterChanged()
{
    m_candidates.reset();
    ResetReading();
}

OGRFeature *Layer::Read(int64_t row)
{
    ogrdelta_error error;
    OGRFeatureH handle = nullptr;
    if (ogrdelta_cursor_read(m_cursor.get(), row, &handle, &error) != OGRDELTA_OK) {
        Fail(error);
        return nullptr;
    }
    OGRFeature *feature = OGRFeature::FromHandle(handle);
    if (m_kindField >= 0 && !m_definition->IsStyleIgnored())
        feature->SetStyleString(StyleOf(feature->GetFieldAsString(m_kindField)));
    return feature;
}

bool Layer::FindCandidates()
{
    ogrdelta_error error;
    int64_t *rows = nullptr;
    if (ogrdelta_table_search(m_table, m_iGeomFieldFilter, &m_sFilterEnvelope, &rows, &m_candidateCount,
                              &error) != OGRDELTA_OK)
        Fail(error);
    m_candidates.reset(rows);
    return rows != nullptr;
}

OGRFeature *Layer::GetNextFeature()
{
    if (m_poFilterGeom && !m_candidates && !FindCandidates())
        return nullptr;
    const int64_t rows = ogrdelta_table_rows(m_table);
    while (!m_failed && m_next < (m_poFilterGeom ? static_cast<int64_t>(m_candidateCount) : rows)) {
        const int64_t row = m_poFilterGeom ? m_candidates.get()[m_next] : m_next;
        m_next++;
        std::unique_ptr<OGRFeature> feature(Read(row));
        if (!feature || (m_poFilterGeom && !FilterGeometry(feature->GetGeomFieldRef(m_iGeomFieldFilter))) ||
            (m_poAttrQuery && !m_poAttrQuery->Evaluate(feature.get())))
            continue;
        m_handedOut += row == m_handedOut;
        if (m_watch && !m_sawShapeless)
            m_sawShapeless = !feature->GetGeometryRef() || feature->GetGeometryRef()->IsEmpty();
        if (m_handedOut == rows)
            od_export_read_whole(m_watch, m_sawShapeless);
        return feature.release();
    }
    if (rows == 0)
        od_export_read_whole(m_watch, false);
    return nullptr;
}

OGRFeature *Layer::GetFeature(GIntBig fid)
{
    return fid >= 1 && fid <= ogrdelta_table_rows(m_table) ? Read(fid - 1) : nullptr;
}

OGRErr Layer::SetNextByIndex(GIntBig index)
{
    if (IsFiltered())
        return OGRLayer::SetNextByIndex(index);
    const bool exists = index >= 0 && index < ogrdelta_table_rows(m_table);
    m_next = exists ? index : ogrdelta_table_rows(m_table);
    return exists || index == 0 ? OGRERR_NONE : OGRERR_NON_EXISTING_FEATURE;
}

GIntBig Layer::GetFeatureCount(int force)
{
    return IsFiltered() ? OGRLayer::GetFeatureCount(force) : ogrdelta_table_rows(m_table);
}

OGRErr Layer::FindExtent(int field, OGREnvelope *extent)
{
    ogrdelta_error error;
    if (field < 0 || field >= m_definition->GetGeomFieldCount())
        return OGRERR_FAILURE;
    if (ogrdelta_table_extent(m_table, field, extent, &error) != OGRDELTA_OK) {
        Fail(error);
        return OGRERR_FAILURE;
    }
    if (extent->MinX <= extent->MaxX)
        return OGRERR_NONE;
    extent->MinX = extent->MinY = extent->MaxX = extent->MaxY = 0;
    return OGRERR_FAILURE;
}

} // namespace ogrdelta
