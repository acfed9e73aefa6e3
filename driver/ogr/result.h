// The result of an SQL statement on a delta. It only passes calls on to GDAL's own layer, whose Arrow stream
// would take a failed read of the delta for the end of the result.
#ifndef OD_RESULT_H
#define OD_RESULT_H

#include <cerrno>

#include <ogr_recordbatch.h>

#include "ogr/dataset.h"

namespace ogrdelta
{

class Result final : public VersionedLayer
{
public:
    // Takes `rows`.
    Result(const Dataset *dataset, OGRLayer *rows) : m_dataset(dataset), m_rows(rows)
    {
        OGRLayer::SetDescription(rows->GetDescription());
    }

    OD_CONST OGRFeatureDefn *GetLayerDefn() OD_CONST override
    {
        return m_rows->GetLayerDefn();
    }

    int TestCapability(const char *capability) OD_CONST override
    {
        return !EQUAL(capability, OLCFastGetArrowStream) && m_rows->TestCapability(capability);
    }

    void ResetReading() override
    {
        m_rows->ResetReading();
    }

    OGRFeature *GetNextFeature() override
    {
        return m_rows->GetNextFeature();
    }

    OGRFeature *GetFeature(GIntBig fid) override
    {
        return m_rows->GetFeature(fid);
    }

    OGRErr SetNextByIndex(GIntBig index) override
    {
        return m_rows->SetNextByIndex(index);
    }

    GIntBig GetFeatureCount(int force) override
    {
        return m_rows->GetFeatureCount(force);
    }

    OGRErr SetAttributeFilter(const char *filter) override
    {
        return m_rows->SetAttributeFilter(filter);
    }

protected:
    OGRErr FindExtent(int field, OGREnvelope *extent) override
    {
        return m_rows->GetExtent(field, extent, true);
    }

    void SpatialFilterChanged() override
    {
        m_rows->SetSpatialFilter(m_iGeomFieldFilter, m_poFilterGeom);
    }

    int GetNextArrowArray(struct ArrowArrayStream *stream, struct ArrowArray *array) override
    {
        const int failure = OGRLayer::GetNextArrowArray(stream, array);
        if (failure || !m_dataset->FailedLayer())
            return failure;
        if (array->release)
            array->release(array);
        if (CPLGetLastErrorType() != CE_Failure)
            CPLError(CE_Failure, CPLE_AppDefined, "reading the delta failed. Open it again");
        return EIO;
    }

private:
    const Dataset *m_dataset;
    std::unique_ptr<OGRLayer> m_rows;
};

} // namespace ogrdelta

#endif
