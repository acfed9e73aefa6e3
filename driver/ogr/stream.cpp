// A table as an Arrow stream for a reader that knows nothing of GDAL. It wraps the layer's stream, owns the
// dataset behind that, and marks the geometry as GeoArrow does, with its CRS, which GDAL 3.6 cannot.
#include <cerrno>

#include "ogr/arrow.h"
#include "ogr/dataset.h"
extern "C" {
#include "base/error.h"
}

namespace
{

struct Stream {
    std::unique_ptr<GDALDataset> dataset;
    OGRLayer *layer = nullptr;
    ArrowArrayStream inner = {};
    std::string failure;
};

Stream *StreamOf(ArrowArrayStream *stream)
{
    return static_cast<Stream *>(stream->private_data);
}

// Arrow's metadata is a count of pairs, and then each key and each value after its length.
std::string GeoArrowMetadata(const OGRSpatialReference *crs)
{
    char *projjson = nullptr;
    const bool known = crs && crs->exportToPROJJSON(&projjson, nullptr) == OGRERR_NONE;
    const std::string texts[] = {"ARROW:extension:name", "geoarrow.wkb", "ARROW:extension:metadata",
                                 known ? std::string("{\"crs\":") + projjson + "}" : "{}"};
    CPLFree(projjson);
    std::string metadata;
    const auto addNumber = [&metadata](int32_t number) {
        metadata.append(reinterpret_cast<const char *>(&number), sizeof number);
    };
    addNumber(2);
    for (const std::string &text : texts) {
        addNumber(static_cast<int32_t>(text.size()));
        metadata += text;
    }
    return metadata;
}

int GetSchema(ArrowArrayStream *stream, ArrowSchema *schema)
{
    Stream *own = StreamOf(stream);
    const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
    if (const int failure = own->inner.get_schema(&own->inner, schema)) {
        own->failure = CPLGetLastErrorMsg();
        return failure;
    }
    const OGRFeatureDefn *definition = own->layer->GetLayerDefn();
    for (int i = 0; i < definition->GetGeomFieldCount(); i++) {
        ArrowSchema *column = schema->children[definition->GetFieldCount() + i];
        ogrdelta::ReplaceText(column, &ArrowSchema::metadata,
                              GeoArrowMetadata(definition->GetGeomFieldDefn(i)->GetSpatialRef()));
        if (i == 0 && definition->GetFieldIndex("geometry") < 0 &&
            definition->GetGeomFieldIndex("geometry") < 0)
            ogrdelta::ReplaceText(column, &ArrowSchema::name, "geometry");
    }
    return 0;
}

// After a failure it fails for good, so that a second try does not look like the end of the rows.
int GetNext(ArrowArrayStream *stream, ArrowArray *batch)
{
    Stream *own = StreamOf(stream);
    const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
    if (own->failure.empty() && own->inner.get_next(&own->inner, batch) != 0)
        own->failure = *CPLGetLastErrorMsg() ? CPLGetLastErrorMsg() : "cannot read the delta";
    return own->failure.empty() ? 0 : EIO;
}

const char *GetLastError(ArrowArrayStream *stream)
{
    return StreamOf(stream)->failure.c_str();
}

void Release(ArrowArrayStream *stream)
{
    const std::unique_ptr<Stream> own(StreamOf(stream));
    own->inner.release(&own->inner);
    stream->release = nullptr;
}

} // namespace

ogrdelta_status ogrdelta_arrow_stream(ogrdelta_delta *delta, const char *table, ArrowArrayStream *stream,
                                      ogrdelta_error *error)
{
    const char *const options[] = {"INCLUDE_FID=NO", nullptr};
    const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
    CPLErrorReset();
    auto own = std::make_unique<Stream>();
    own->dataset.reset(ogrdelta::Dataset::Wrap(delta, nullptr, nullptr));
    own->layer = own->dataset ? own->dataset->GetLayerByName(table) : nullptr;
    if (!own->layer || !own->layer->GetArrowStream(&own->inner, options))
        return CPLGetLastErrorType() == CE_Failure
                   ? od_fail(error, "%s", CPLGetLastErrorMsg())
                   : od_fail_as(error, OGRDELTA_USAGE, "this delta has no table %s", table);
    *stream = {GetSchema, GetNext, GetLastError, Release, own.release()};
    return OGRDELTA_OK;
}
