// Where GDAL's versions differ.
#ifndef OD_COMPAT_H
#define OD_COMPAT_H

#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#define OD_GDAL_AT_LEAST(major, minor) (GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(major, minor, 0))

// 3.12 made the getters of datasets and layers const.
#if OD_GDAL_AT_LEAST(3, 12)
#define OD_CONST const
#else
#define OD_CONST
#endif

// Whether the driver adds commands to the `gdal` program.
#define OD_HAS_COMMANDS OD_GDAL_AT_LEAST(3, 13)

namespace ogrdelta
{

// Gives a layer one way to offer its extent and to hear of a new spatial filter.
class VersionedLayer : public OGRLayer
{
protected:
    virtual OGRErr FindExtent(int field, OGREnvelope *extent) = 0;
    virtual void SpatialFilterChanged() = 0;

#if OD_GDAL_AT_LEAST(3, 11)
    OGRErr IGetExtent(int field, OGREnvelope *extent, bool) override
    {
        return FindExtent(field, extent);
    }

    OGRErr ISetSpatialFilter(int field, const OGRGeometry *filter) override
    {
        const OGRErr result = OGRLayer::ISetSpatialFilter(field, filter);
        SpatialFilterChanged();
        return result;
    }
#else
public:
    OGRErr GetExtent(OGREnvelope *extent, int) override
    {
        return FindExtent(0, extent);
    }

    OGRErr GetExtent(int field, OGREnvelope *extent, int) override
    {
        return FindExtent(field, extent);
    }

    void SetSpatialFilter(OGRGeometry *filter) override
    {
        SetSpatialFilter(0, filter);
    }

    void SetSpatialFilter(int field, OGRGeometry *filter) override
    {
        if (filter && (field < 0 || field >= GetLayerDefn()->GetGeomFieldCount())) {
            CPLError(CE_Failure, CPLE_AppDefined, "%s has no geometry field %d", GetName(), field);
            return;
        }
        m_iGeomFieldFilter = filter ? field : 0;
        InstallFilter(filter);
        SpatialFilterChanged();
    }
#endif
};

} // namespace ogrdelta

#endif
