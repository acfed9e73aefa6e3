#include "ogr/dataset.h"

#include "api/share.h"
extern "C" {
#include "export/verdict.h"
}
#include "ogr/result.h"

namespace ogrdelta
{

// Only these describe the delta itself, and ogr2ogr copies them into what it writes.
static void Describe(const ogrdelta_delta *delta, GDALMajorObject *object)
{
    for (const char *name :
         {"INSERTED", "UPDATED", "DELETED", "UNCHANGED", "REHASHED", "HELD", "SPLITS", "MERGES", "UNSURE",
          "POLICY_VERSION", "STORE_ID", "BASE_RUN", "UNTIL_RUN", "DELTA_ID"})
        object->GDALMajorObject::SetMetadataItem(name, ogrdelta_item(delta, name));
}

Dataset::Dataset(ogrdelta_delta *delta, od_export *watch, const od_command *command)
    : m_delta(ogrdelta_retain(delta), ogrdelta_close), m_watch(watch), m_command(command)
{
    Describe(delta, this);
    od_catalogue_fill(&m_catalogue, delta, command ? od_driver_of(command) : nullptr);
    while (ogrdelta_table_name(delta, m_layerCount))
        m_layerCount++;
}

Dataset::~Dataset()
{
    od_catalogue_free(&m_catalogue);
    od_share_note_close(m_delta.get());
}

Dataset *Dataset::Wrap(ogrdelta_delta *delta, od_export *watch, const od_command *command)
{
    std::unique_ptr<Dataset> dataset(new Dataset(delta, watch, command));
    // Of several layers, each is made only when it is asked for.
    if (dataset->GetLayerCount() == 1 && !dataset->GetLayer(0))
        return nullptr;
    return dataset.release();
}

int Dataset::GetLayerCount() OD_CONST
{
    return m_layerCount;
}

// Which of the policy's layers has that name, or -1.
int Dataset::IndexOf(const char *name) const
{
    for (int i = 0; const ogrdelta_delta *layer = ogrdelta_layer(m_delta.get(), i); i++)
        if (strcmp(ogrdelta_item(layer, "LAYER"), name) == 0)
            return i;
    return -1;
}

OGRLayer *Dataset::FindLayer(const char *name) const
{
    ogrdelta_error error;
    ogrdelta_table *table = nullptr;
    ogrdelta_cursor *cursor = nullptr;
    ogrdelta_status status = name ? ogrdelta_table_get(m_delta.get(), name, &table, &error) : OGRDELTA_OK;
    for (const auto &known : m_layers)
        if (known.first == table)
            return known.second.get();
    if (table)
        status = ogrdelta_cursor_open(table, &cursor, &error);
    if (status != OGRDELTA_OK)
        CPLError(CE_Failure, CPLE_AppDefined, "%s", error.message);
    if (!cursor)
        return nullptr;
    const int index = IndexOf(OGR_FD_GetName(ogrdelta_cursor_definition(cursor)));
    m_layers.emplace_back(table, std::make_unique<Layer>(const_cast<Dataset *>(this), table, cursor,
                                                         index < 0 ? nullptr : m_watch, index,
                                                         od_fid_column(table, m_command)));
    od_catalogue_introduce(&m_catalogue, table, OGRLayer::ToHandle(m_layers.back().second.get()));
    if (index >= 0 && ogrdelta_is_dataset(m_delta.get()))
        Describe(ogrdelta_layer(m_delta.get(), index), m_layers.back().second.get());
    return m_layers.back().second.get();
}

OD_CONST OGRLayer *Dataset::GetLayer(int index) OD_CONST
{
    return FindLayer(ogrdelta_table_name(m_delta.get(), index));
}

OGRLayer *Dataset::GetLayerByName(const char *name)
{
    return FindLayer(name);
}

int Dataset::TestCapability(const char *capability) OD_CONST
{
    return EQUAL(capability, ODsCCurveGeometries) || EQUAL(capability, ODsCMeasuredGeometries) ||
           EQUAL(capability, ODsCZGeometries);
}

std::vector<std::string> Dataset::GetFieldDomainNames(CSLConstList) const
{
    std::vector<std::string> names(m_catalogue.domain_count);
    for (size_t i = 0; i < names.size(); i++)
        names[i] = OGR_FldDomain_GetName(m_catalogue.domains[i].handle);
    return names;
}

const OGRFieldDomain *Dataset::GetFieldDomain(const std::string &name) const
{
    return OGRFieldDomain::FromHandle(od_catalogue_domain(&m_catalogue, name.c_str()));
}

std::vector<std::string> Dataset::GetRelationshipNames(CSLConstList) const
{
    std::vector<std::string> names(m_catalogue.relationship_count);
    for (size_t i = 0; i < names.size(); i++)
        names[i] = GDALRelationshipGetName(m_catalogue.relationships[i]);
    return names;
}

const GDALRelationship *Dataset::GetRelationship(const std::string &name) const
{
    for (size_t i = 0; i < m_catalogue.relationship_count; i++)
        if (name == GDALRelationshipGetName(m_catalogue.relationships[i]))
            return GDALRelationship::FromHandle(m_catalogue.relationships[i]);
    return nullptr;
}

const Layer *Dataset::FailedLayer() const
{
    for (const auto &known : m_layers)
        if (known.second->HasFailed())
            return known.second.get();
    return nullptr;
}

OGRLayer *Dataset::ExecuteSQL(const char *statement, OGRGeometry *filter, const char *dialect)
{
    const CPLStringList words(CSLTokenizeString2(statement, " \t\r\n;", 0));
    if (words.size() != 2 || !EQUAL(words[0], "COMMIT") || !EQUAL(words[1], "DELTA")) {
        OGRLayer *rows = GDALDataset::ExecuteSQL(statement, filter, dialect);
        return rows ? new Result(this, rows) : nullptr;
    }
    // Without exceptions, a script takes a failed read for the end of the layer.
    if (const Layer *failed = FailedLayer()) {
        CPLError(CE_Failure, CPLE_AppDefined,
                 "nothing committed, because reading %s failed. Open the delta again and read all of it",
                 failed->GetDescription());
        return nullptr;
    }
    ogrdelta_error error;
    if (ogrdelta_commit(m_delta.get(), nullptr, &error) != OGRDELTA_OK)
        CPLError(CE_Failure, CPLE_AppDefined, "%s", error.message);
    return nullptr;
}

} // namespace ogrdelta

GDALDatasetH ogrdelta_dataset(ogrdelta_delta *delta)
{
    GDALDataset *dataset = ogrdelta::Dataset::Wrap(delta, nullptr, nullptr);
    if (dataset)
        dataset->SetDescription(ogrdelta_item(delta, "LAYER"));
    return GDALDataset::ToHandle(dataset);
}

ogrdelta_status ogrdelta_export(ogrdelta_delta *delta, const char *output, const char *const *arguments,
                                GDALProgressFunc progress, void *progress_data, char ***outcome,
                                ogrdelta_error *error)
{
    od_command command;
    od_ogr2ogr_read(arguments, &command);
    command.output = output;
    *outcome = nullptr;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDataset *source = ogrdelta::Dataset::Wrap(delta, nullptr, &command);
    CPLPopErrorHandler();
    const ogrdelta_status status = source
                                       ? od_export_write(delta, GDALDataset::ToHandle(source), &command,
                                                         arguments, progress, progress_data, outcome, error)
                                       : od_fail(error, "%s", CPLGetLastErrorMsg());
    delete source;
    od_command_free(&command);
    return status;
}
