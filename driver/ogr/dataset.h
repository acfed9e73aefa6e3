// A delta as a GDAL dataset.
#ifndef OD_OGR_DATASET_H
#define OD_OGR_DATASET_H

#include <vector>

#include "api/catalogue.h"
#include "ogr/layer.h"

namespace ogrdelta
{

class Dataset final : public GDALDataset
{
public:
    // Retains the delta. Returns null, with a GDAL error, if its only table cannot be made.
    // `command`, which may be null, says where the rows go, and must outlive the dataset.
    static Dataset *Wrap(ogrdelta_delta *delta, od_export *watch, const od_command *command);
    ~Dataset() override;

    int GetLayerCount() OD_CONST override;
    OD_CONST OGRLayer *GetLayer(int index) OD_CONST override;
    OGRLayer *GetLayerByName(const char *name) override;
    int TestCapability(const char *capability) OD_CONST override;
    OGRLayer *ExecuteSQL(const char *statement, OGRGeometry *filter, const char *dialect) override;
    std::vector<std::string> GetFieldDomainNames(CSLConstList options) const override;
    const OGRFieldDomain *GetFieldDomain(const std::string &name) const override;
    std::vector<std::string> GetRelationshipNames(CSLConstList options) const override;
    const GDALRelationship *GetRelationship(const std::string &name) const override;

    // A layer on which a read has failed, or null.
    const Layer *FailedLayer() const;

private:
    Dataset(ogrdelta_delta *delta, od_export *watch, const od_command *command);
    OGRLayer *FindLayer(const char *name) const;
    int IndexOf(const char *name) const;

    std::unique_ptr<ogrdelta_delta, void (*)(ogrdelta_delta *)> m_delta;
    od_export *m_watch;
    const od_command *m_command;
    int m_layerCount = 0;
    mutable od_catalogue m_catalogue = {};
    mutable std::vector<std::pair<ogrdelta_table *, std::unique_ptr<Layer>>>
        m_layers; // those asked for so far
};

} // namespace ogrdelta

#endif
