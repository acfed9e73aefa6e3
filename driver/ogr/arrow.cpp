// The Arrow stream of a layer. The schema is GDAL's, mended where it would lose values. The batches are ours:
// GDAL's take a failed read for the end of the layer, and on 3.6 have wrong booleans.
#include "ogr/arrow.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "ogr/layer.h"

namespace ogrdelta
{

// Which texts GDAL frees depends on its version, so it gets its own back first.
void ReplaceText(ArrowSchema *column, const char *ArrowSchema::*member, const std::string &text)
{
    struct Replacement {
        ArrowSchema original;
        std::string text;
    };
    auto *replacement = new Replacement{*column, text};
    column->private_data = replacement;
    column->*member = replacement->text.c_str();
    column->release = [](ArrowSchema *replaced) {
        const std::unique_ptr<Replacement> own(static_cast<Replacement *>(replaced->private_data));
        *replaced = own->original;
        replaced->release(replaced);
    };
}

bool Layer::GetArrowStream(struct ArrowArrayStream *stream, CSLConstList options)
{
    if (!OGRLayer::GetArrowStream(stream, options))
        return false;
    m_arrow.reset();
    return true;
}

// A timestamp without a zone would turn 12:00+02:00 and 12:00Z into the same.
bool Layer::MendFormat(ArrowSchema *column, int field)
{
    std::string format = STARTS_WITH(column->format, "w:") ? "z" : column->format; // a width is only a limit
    if (format == "tsm:" &&
        !EQUAL(m_aosArrowArrayStreamOptions.FetchNameValueDef("TIMEZONE", ""), "unknown")) {
        ogrdelta_error error;
        bool zoned = false;
        if (!m_zoned.count(field) && !Check(od_arrow_has_zones(m_table, field, &zoned, &error), error))
            return false;
        if (m_zoned.emplace(field, zoned).first->second)
            format += "UTC";
    }
    if ((format == "ttm" || STARTS_WITH(format.c_str(), "tsm:")) && od_arrow_has_micros(m_table, field))
        format[2] = 'u';
    if (format != column->format)
        ReplaceText(column, &ArrowSchema::format, format);
    return true;
}

int Layer::GetArrowSchema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    // With a dataset to ask, GDAL would take the codes of a domain for indexes into a list of its labels.
    GDALDataset *dataset = std::exchange(m_dataset, nullptr);
    const int failure = OGRLayer::GetArrowSchema(stream, schema);
    m_dataset = dataset;
    if (failure)
        return failure;
    ArrowSchema **column = schema->children + m_aosArrowArrayStreamOptions.FetchBool("INCLUDE_FID", true);
    for (int field = 0; field < m_definition->GetFieldCount(); field++) {
        if (!m_definition->GetFieldDefn(field)->IsIgnored() && !MendFormat(*column++, field)) {
            schema->release(schema);
            return EIO;
        }
    }
    return 0;
}

bool Layer::StartBatches(struct ArrowArrayStream *stream)
{
    ArrowSchema schema;
    if (GetArrowSchema(stream, &schema) != 0)
        return false;
    ogrdelta_error error;
    od_arrow *arrow = nullptr;
    const ogrdelta_status status =
        od_arrow_open(m_table, OGRFeatureDefn::ToHandle(m_definition), &schema, &arrow, &error);
    m_arrow.reset(arrow);
    schema.release(&schema);
    return Check(status, error);
}

bool Layer::FillBatch(struct ArrowArray *batch)
{
    const int most =
        std::max(1, atoi(m_aosArrowArrayStreamOptions.FetchNameValueDef("MAX_FEATURES_IN_BATCH", "65536")));
    ogrdelta_error error;
    int count = 0;
    int64_t row = 0;
    for (; count < most && !od_arrow_is_full(m_arrow.get()) && NextRow(&row, nullptr); count++) {
        if (!Check(od_arrow_add(m_arrow.get(), row, &error), error))
            return false;
        NoteHandedOut(row);
    }
    return !m_stopped && (count == 0 || Check(od_arrow_take(m_arrow.get(), batch, &error), error));
}

int Layer::GetNextArrowArray(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    od_export_glance(m_watch);
    *array = {};
    if ((m_arrow || StartBatches(stream)) && FillBatch(array))
        return 0;
    m_arrow.reset();
    return EIO;
}

} // namespace ogrdelta
