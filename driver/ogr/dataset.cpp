#include "ogr/dataset.h"

#include "api/share.h"
extern "C" {
#include "export/verdict.h"
}
#include "ogr/result.h"

namespace ogrdelta
{

Dataset::Dataset(ogrdelta_delta *delta, od_export *watch, const char *fidColumn)
    : m_delta(ogrdelta_retain(delta), ogrdelta_close), m_watch(watch), m_fidColumn(fidColumn)
{
    // Only these describe the delta itself, and ogr2ogr copies them into what it writes.
    for (const char *name :
         {"INSERTED", "UPDATED", "DELETED", "UNCHANGED", "REHASHED", "HELD", "SPLITS", "MERGES", "UNSURE",
          "POLICY_VERSION", "STORE_ID", "BASE_RUN", "UNTIL_RUN", "DELTA_ID"})
        GDALMajorObject::SetMetadataItem(name, ogrdelta_item(delta, name));
}

Dataset::~Dataset()
{
    od_share_note_close(m_delta.get());
}

Dataset *Dataset::Wrap(ogrdelta_delta *delta, od_export *watch, const char *fidColumn)
{
    std::unique_ptr<Dataset> dataset(new Dataset(delta, watch, fidColumn));
    // The audit layers are made only when they are asked for.
    if (dataset->GetLayerCount() == 1 && !dataset->GetLayer(0))
        return nullptr;
    return dataset.release();
}

int Dataset::GetLayerCount() OD_CONST
{
    int count = 0;
    while (ogrdelta_table_name(m_delta.get(), count))
        count++;
    return count;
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
    // The delta's own layer is always the first to be made.
    od_export *watch = m_layers.empty() ? m_watch : nullptr;
    const char *fidColumn = m_layers.empty() ? m_fidColumn : "";
    m_layers.emplace_back(
        table, std::make_unique<Layer>(const_cast<Dataset *>(this), table, cursor, watch, fidColumn));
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
    GDALDataset *dataset = ogrdelta::Dataset::Wrap(delta, nullptr, od_fid_column(delta, nullptr));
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
    GDALDataset *source = ogrdelta::Dataset::Wrap(delta, nullptr, od_fid_column(delta, &command));
    CPLPopErrorHandler();
    const ogrdelta_status status = source
                                       ? od_export_write(delta, GDALDataset::ToHandle(source), &command,
                                                         arguments, progress, progress_data, outcome, error)
                                       : od_fail(error, "%s", CPLGetLastErrorMsg());
    delete source;
    od_command_free(&command);
    return status;
}
