// A table as a read-only OGR layer.
#ifndef OD_LAYER_H
#define OD_LAYER_H

#include <memory>

#include "ogr/compat.h"
#include "ogr/export.h"

namespace ogrdelta
{

class Layer final : public VersionedLayer
{
public:
    // Takes the cursor. `watch` hears how the layer is read, and may be null.
    Layer(GDALDataset *dataset, ogrdelta_table *table, ogrdelta_cursor *cursor, od_export *watch);

    OD_CONST OGRFeatureDefn *GetLayerDefn() OD_CONST override;
    int TestCapability(const char *capability) OD_CONST override;
    void ResetReading() override;
    OGRFeature *GetNextFeature() override;
    OGRFeature *GetFeature(GIntBig fid) override;
    OGRErr SetNextByIndex(GIntBig index) override;
    GIntBig GetFeatureCount(int force) override;
    GDALDataset *GetDataset() override;

protected:
    OGRErr FindExtent(int field, OGREnvelope *extent) override;
    void SpatialFilterChanged() override;
    int GetNextArrowArray(struct ArrowArrayStream *stream, struct ArrowArray *array) override;

private:
    bool IsFiltered() const;
    bool FindCandidates();
    OGRFeature *Read(int64_t row);
    void Fail(const ogrdelta_error &error);

    GDALDataset *m_dataset;
    ogrdelta_table *m_table;
    std::unique_ptr<ogrdelta_cursor, void (*)(ogrdelta_cursor *)> m_cursor;
    od_export *m_watch;
    OGRFeatureDefn *m_definition;
    int m_kindField;

    // The rows that may pass the spatial filter, once they have been looked up.
    std::unique_ptr<int64_t, void (*)(void *)> m_candidates{nullptr, VSIFree};
    size_t m_candidateCount = 0;

    int64_t m_next = 0;      // among the candidates if there is a spatial filter, else among all rows
    int64_t m_handedOut = 0; // the rows from the first on that GetNextFeature has returned without a gap
    bool m_sawShapeless = false;
    bool m_failed = false; // since the last ResetReading
};

} // namespace ogrdelta

#endif
