// A table as a read-only OGR layer.
#ifndef OD_LAYER_H
#define OD_LAYER_H

#include <map>
#include <memory>

#include "export/watch.h"
#include "ogr/compat.h"
#include "table/arrow.h"

namespace ogrdelta
{

class Layer final : public VersionedLayer
{
public:
    // Takes the cursor. `watch`, which may be null, hears how its layer `index` is read. See od_fid_column.
    Layer(GDALDataset *dataset, ogrdelta_table *table, ogrdelta_cursor *cursor, od_export *watch, int index,
          const char *fidColumn);

    OD_CONST OGRFeatureDefn *GetLayerDefn() OD_CONST override;
    int TestCapability(const char *capability) OD_CONST override;
    const char *GetFIDColumn() OD_CONST override;
    void ResetReading() override;
    OGRFeature *GetNextFeature() override;
    OGRFeature *GetFeature(GIntBig fid) override;
    OGRErr SetNextByIndex(GIntBig index) override;
    GIntBig GetFeatureCount(int force) override;
    GDALDataset *GetDataset() override;
    bool GetArrowStream(struct ArrowArrayStream *stream, CSLConstList options) override;

    // Whether any read has ever failed.
    bool HasFailed() const;

protected:
    OGRErr FindExtent(int field, OGREnvelope *extent) override;
    void SpatialFilterChanged() override;
    int GetArrowSchema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) override;
    int GetNextArrowArray(struct ArrowArrayStream *stream, struct ArrowArray *array) override;

private:
    using Cursor = std::unique_ptr<ogrdelta_cursor, void (*)(ogrdelta_cursor *)>;
    using Feature = std::unique_ptr<OGRFeature>;

    bool Check(ogrdelta_status status, const ogrdelta_error &error);
    Feature Read(ogrdelta_cursor *cursor, int64_t row);
    bool IsFiltered() const;
    ogrdelta_cursor *CursorForFilters();
    bool FindCandidates();
    bool Passes(int64_t row, Feature *read);

    // Moves on to the next row that passes the filters. If that took reading it, `*read` may get the feature.
    bool NextRow(int64_t *row, Feature *read);
    void NoteHandedOut(int64_t row);

    // arrow.cpp
    bool MendFormat(struct ArrowSchema *column, int field);
    bool StartBatches(struct ArrowArrayStream *stream);
    bool FillBatch(struct ArrowArray *batch);

    GDALDataset *m_dataset;
    ogrdelta_table *m_table;
    Cursor m_cursor;
    Cursor m_wholeCursor{nullptr, ogrdelta_cursor_close}; // ignores no field
    od_export *m_watch;
    int m_index;
    const char *m_fidColumn;
    OGRFeatureDefn *m_definition;
    int m_kindField;

    // The rows that may pass the spatial filter, once they have been looked up.
    std::unique_ptr<int64_t, void (*)(void *)> m_candidates{nullptr, VSIFree};
    size_t m_candidateCount = 0;

    std::unique_ptr<od_arrow, void (*)(od_arrow *)> m_arrow{nullptr, od_arrow_close};
    std::map<int, bool> m_zoned; // for the datetime fields that have been looked at

    int64_t m_next = 0;      // among the candidates if there is a spatial filter, else among all rows
    int64_t m_handedOut = 0; // the rows from the first on that have been returned without a gap
    bool m_stopped = false;  // by a failure since the last ResetReading
    bool m_hasFailed = false;
};

} // namespace ogrdelta

#endif
