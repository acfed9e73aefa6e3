#include "ogr/layer.h"

#include "base/where.h"
#include "ogr/style.h"

namespace ogrdelta
{

Layer::Layer(GDALDataset *dataset, ogrdelta_table *table, ogrdelta_cursor *cursor, od_export *watch,
             int index, const char *fidColumn)
    : m_dataset(dataset), m_table(table), m_cursor(cursor, ogrdelta_cursor_close), m_watch(watch),
      m_index(index), m_fidColumn(fidColumn),
      m_definition(OGRFeatureDefn::FromHandle(ogrdelta_cursor_definition(cursor))),
      m_kindField(m_definition->GetFieldIndex("delta_kind"))
{
    OGRLayer::SetDescription(m_definition->GetName());
}

OD_CONST OGRFeatureDefn *Layer::GetLayerDefn() OD_CONST
{
    return m_definition;
}

const char *Layer::GetFIDColumn() OD_CONST
{
    return m_fidColumn;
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

bool Layer::Check(ogrdelta_status status, const ogrdelta_error &error)
{
    if (status == OGRDELTA_OK)
        return true;
    CPLError(CE_Failure, CPLE_AppDefined, "%s", error.message);
    m_stopped = m_hasFailed = true;
    od_export_read_failed(m_watch);
    return false;
}

bool Layer::HasFailed() const
{
    return m_hasFailed;
}

void Layer::ResetReading()
{
    m_next = 0;
    m_stopped = false;
}

void Layer::SpatialFilterChanged()
{
    m_candidates.reset();
    ResetReading();
}

Layer::Feature Layer::Read(ogrdelta_cursor *cursor, int64_t row)
{
    // When QGIS draws with the style, it still asks for both the style and the kind to be ignored.
    const bool styled = m_kindField >= 0;
    OGRFieldDefn *kind =
        styled && cursor == m_cursor.get() ? m_definition->GetFieldDefn(m_kindField) : nullptr;
    const bool borrowed = kind && kind->IsIgnored();
    if (borrowed)
        kind->SetIgnored(FALSE);
    ogrdelta_error error;
    OGRFeatureH handle = nullptr;
    Check(ogrdelta_cursor_read(cursor, row, &handle, &error), error);
    Feature feature(OGRFeature::FromHandle(handle));
    if (feature && styled)
        feature->SetStyleString(StyleOf(feature->GetFieldAsString(m_kindField)));
    if (feature && borrowed)
        feature->UnsetField(m_kindField);
    if (borrowed)
        kind->SetIgnored(TRUE);
    return feature;
}

// A filter must see the fields that the caller has no use for, too.
ogrdelta_cursor *Layer::CursorForFilters()
{
    bool blind = false;
    for (int i = 0; i < m_definition->GetGeomFieldCount(); i++)
        blind |= m_definition->GetGeomFieldDefn(i)->IsIgnored() != 0;
    for (int i = 0; m_poAttrQuery && !blind && i < m_definition->GetFieldCount(); i++)
        blind = m_definition->GetFieldDefn(i)->IsIgnored();
    if (blind && !m_wholeCursor) {
        ogrdelta_error error;
        ogrdelta_cursor *cursor = nullptr;
        Check(ogrdelta_cursor_open(m_table, &cursor, &error), error);
        m_wholeCursor.reset(cursor);
    }
    return blind ? m_wholeCursor.get() : m_cursor.get();
}

bool Layer::FindCandidates()
{
    ogrdelta_error error;
    int64_t *rows = nullptr;
    Check(ogrdelta_table_search(m_table, m_iGeomFieldFilter, &m_sFilterEnvelope, &rows, &m_candidateCount,
                                &error),
          error);
    m_candidates.reset(rows);
    if (rows)
        CPLDebug("DELTA", "%s: the index gives %zu rows", GetDescription(), m_candidateCount);
    return rows != nullptr;
}

bool Layer::Passes(int64_t row, Feature *read)
{
    ogrdelta_cursor *cursor = CursorForFilters();
    Feature feature = cursor ? Read(cursor, row) : nullptr;
    if (!feature || (m_poFilterGeom && !FilterGeometry(feature->GetGeomFieldRef(m_iGeomFieldFilter))) ||
        (m_poAttrQuery &&
         !od_where_holds(reinterpret_cast<od_where *>(m_poAttrQuery), OGRFeature::ToHandle(feature.get()))))
        return false;
    if (read && cursor == m_cursor.get())
        *read = std::move(feature);
    return true;
}

bool Layer::NextRow(int64_t *row, Feature *read)
{
    if (m_poFilterGeom && !m_candidates && !FindCandidates())
        return false;
    const int64_t rows = ogrdelta_table_rows(m_table);
    if (rows == 0)
        od_export_read_whole(m_watch, m_index);
    while (!m_stopped && m_next < (m_poFilterGeom ? static_cast<int64_t>(m_candidateCount) : rows)) {
        *row = m_poFilterGeom ? m_candidates.get()[m_next] : m_next;
        m_next++;
        if (!IsFiltered() || Passes(*row, read))
            return true;
    }
    return false;
}

void Layer::NoteHandedOut(int64_t row)
{
    m_handedOut += row == m_handedOut;
    if (m_handedOut == ogrdelta_table_rows(m_table))
        od_export_read_whole(m_watch, m_index);
}

OGRFeature *Layer::GetNextFeature()
{
    od_export_glance(m_watch);
    int64_t row = 0;
    Feature feature;
    if (NextRow(&row, &feature) && !feature)
        feature = Read(m_cursor.get(), row);
    if (feature)
        NoteHandedOut(row);
    return feature.release();
}

OGRFeature *Layer::GetFeature(GIntBig fid)
{
    return fid >= 1 && fid <= ogrdelta_table_rows(m_table) ? Read(m_cursor.get(), fid - 1).release()
                                                           : nullptr;
}

OGRErr Layer::SetNextByIndex(GIntBig index)
{
    int64_t row = 0;
    ResetReading();
    if (!IsFiltered() || index < 0) {
        const bool exists = index >= 0 && index < ogrdelta_table_rows(m_table);
        m_next = exists ? index : ogrdelta_table_rows(m_table);
        return exists || index == 0 ? OGRERR_NONE : OGRERR_NON_EXISTING_FEATURE;
    }
    while (index > 0 && NextRow(&row, nullptr))
        index--;
    return m_stopped ? OGRERR_FAILURE : index > 0 ? OGRERR_NON_EXISTING_FEATURE : OGRERR_NONE;
}

// GDAL's own would return a count that a failure has cut short.
GIntBig Layer::GetFeatureCount(int force)
{
    if (!IsFiltered())
        return ogrdelta_table_rows(m_table);
    if (!force)
        return -1;
    GIntBig count = 0;
    ResetReading();
    for (int64_t row = 0; NextRow(&row, nullptr);)
        count++;
    const bool failed = m_stopped;
    ResetReading();
    return failed ? -1 : count;
}

OGRErr Layer::FindExtent(int field, OGREnvelope *extent)
{
    ogrdelta_error error;
    if (field < 0 || field >= m_definition->GetGeomFieldCount() ||
        !Check(ogrdelta_table_extent(m_table, field, extent, &error), error))
        return OGRERR_FAILURE;
    if (extent->MinX <= extent->MaxX)
        return OGRERR_NONE;
    extent->MinX = extent->MinY = extent->MaxX = extent->MaxY = 0;
    return OGRERR_FAILURE;
}

} // namespace ogrdelta
