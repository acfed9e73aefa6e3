// The DELTA driver: which names it opens, and with what options.
#include <algorithm>
#include <string>

#include "ogr/commands.h"
#include "ogr/dataset.h"

namespace
{

constexpr char PREFIX[] = "DELTA:";

constexpr char OPEN_OPTIONS[] = R"(<OpenOptionList>
  <Option name="SOURCE" type="string" description="The delivery, in place of source.path"/>
  <Option name="STORE" type="string" description="The store, in place of store.path"/>
  <Option name="LAYER" type="string" description="Look only at these layers of the policy, with commas. Nothing is committed"/>
  <Option name="KINDS" type="string" description="The kinds to emit, with commas: inserted, updated, deleted, rehashed, unchanged"/>
  <Option name="DETAIL" type="boolean" default="NO" description="Add the changed fields, the shift and both hashes"/>
  <Option name="FORCE" type="boolean" default="NO" description="Read and emit every row"/>
  <Option name="ACCEPT" type="boolean" default="NO" description="Pass the guards that can be passed"/>
  <Option name="HOLD" type="string" description="Hold back the changes that this OGR SQL condition selects; behind a layer's name and a colon, only in that layer"/>
  <Option name="DELTA_ID" type="string" description="Open only if the delta is still this one"/>
  <Option name="EFFECTIVE" type="string" description="The date or time that the delivery speaks of"/>
  <Option name="RUN" type="string" description="Replay this run, or LAST"/>
  <Option name="SINCE" type="string" description="The net change after this run or date; 0 for all"/>
  <Option name="UNTIL" type="string" description="With SINCE: up to this run or date"/>
  <Option name="AS_OF" type="string" description="The whole layer after this run, or at this date"/>
  <Option name="HISTORY" type="boolean" default="NO" description="Every version of every feature, with valid_from, valid_to and run_id"/>
  <Option name="CONSUMER" type="string" description="What this consumer lacks; a commit moves only its position"/>
  <Option name="AUDIT" type="boolean" default="NO" description="Open the audit layers instead"/>
  <Option name="COMMIT" type="string" default="AUTO" description="AUTO, YES or NO: whether a clean exit commits"/>
  <Option name="NUM_THREADS" type="string" description="A number, or ALL_CPUS"/>
</OpenOptionList>)";

// Other tools use YAML too, so two of the keys that every policy has must be there.
bool LooksLikePolicy(GDALOpenInfo *info)
{
    constexpr int MOST_BYTES = 1 << 20;
    if (!info->TryToIngest(MOST_BYTES))
        return false;
    std::string text(reinterpret_cast<const char *>(info->pabyHeader),
                     static_cast<size_t>(info->nHeaderBytes));
    text.erase(std::remove(text.begin(), text.end(), '\0'), text.end()); // UTF-16
    int found = 0;
    for (const char *key : {"policy_version", "identity_column", "null_token"})
        found += text.find(key) != std::string::npos;
    return found >= 2;
}

int Identify(GDALOpenInfo *info)
{
    if (STARTS_WITH_CI(info->pszFilename, PREFIX))
        return TRUE;
    const char *extension = strrchr(info->pszFilename, '.');
    return info->fpL && extension &&
           (EQUAL(extension, ".delta") || EQUAL(extension, ".yaml") || EQUAL(extension, ".yml")) &&
           LooksLikePolicy(info);
}

// Hosts pass these to any driver. They mark them with @, but GDAL takes that off.
constexpr const char *HOST_OPTIONS[] = {"NATIVE_DATA", "LIST_ALL_TABLES", "VALIDATE_OPEN_OPTIONS", nullptr};

// Any other unknown option fails the open: ignoring RUNS=LAST would export and commit.
CPLStringList OptionsOf(const GDALOpenInfo *info)
{
    CPLStringList options;
    for (CSLConstList option = info->papszOpenOptions; option && *option; option++) {
        const std::string name(*option, strcspn(*option, "="));
        if (CSLFindString(HOST_OPTIONS, name.c_str()) < 0 && name[0] != '@')
            options.AddString(*option);
    }
    options.AddString("SHARE=YES");
    return options;
}

// GDAL calls this on each dataset that is still open when it shuts down: after a host has closed its output,
// and before any driver goes. It knows only of those that came from GDALOpenEx.
class ShutdownSignal final : public GDALDataset
{
    int CloseDependentDatasets() override
    {
        od_export_read_back();
        return FALSE;
    }
};

thread_local bool opensSignal = false;

void AwaitShutdown()
{
    const char *const drivers[] = {"DELTA", nullptr};
    opensSignal = true;
    [[maybe_unused]] static GDALDatasetH leftOpen =
        GDALOpenEx(PREFIX, GDAL_OF_VECTOR, drivers, nullptr, nullptr);
    opensSignal = false;
}

// An update-mode open is accepted, as QGIS tries that first. Nothing can be written all the same.
GDALDataset *Open(GDALOpenInfo *info)
{
    if (!Identify(info))
        return nullptr;
    if (opensSignal)
        return new ShutdownSignal();
    const char *policy = info->pszFilename + (STARTS_WITH_CI(info->pszFilename, PREFIX) ? strlen(PREFIX) : 0);
    CPLStringList options = OptionsOf(info);
    od_export_spare_inputs(policy, options.List());
    ogrdelta_error error;
    ogrdelta_delta *delta = nullptr;
    if (ogrdelta_open(policy, options.List(), nullptr, nullptr, &delta, &error) != OGRDELTA_OK) {
        CPLError(CE_Failure, CPLE_OpenFailed, "%s", error.message);
        return nullptr;
    }
    while (const char *warning = ogrdelta_take_warning(delta))
        CPLError(CE_Warning, CPLE_AppDefined, "%s", warning);
    od_export *watch =
        od_export_watch(delta, info->pszFilename, policy, options.FetchNameValueDef("COMMIT", "AUTO"));
    GDALDataset *dataset = ogrdelta::Dataset::Wrap(delta, watch, od_export_command());
    if (od_export_needs_read_back(watch))
        AwaitShutdown();
    if (!dataset)
        od_export_read_failed(watch);
    ogrdelta_close(delta);
    return dataset;
}

} // namespace

void ogrdelta_register(void)
{
    if (!GDAL_CHECK_VERSION("The DELTA driver (ogrdelta)") || GDALGetDriverByName("DELTA"))
        return;
    auto *driver = new GDALDriver();
    driver->SetDescription("DELTA");
    driver->SetMetadataItem(GDAL_DMD_LONGNAME, "Changes since the last delivery (ogrdelta)");
    driver->SetMetadataItem(GDAL_DMD_CONNECTION_PREFIX, PREFIX);
    // QGIS's browser would offer every YAML file.
    driver->SetMetadataItem(GDAL_DMD_EXTENSION, "delta");
    driver->SetMetadataItem(GDAL_DMD_OPENOPTIONLIST, OPEN_OPTIONS);
    driver->SetMetadataItem(GDAL_DMD_SUPPORTED_SQL_DIALECTS, "OGRSQL SQLITE");
    for (const char *capability :
         {GDAL_DCAP_VECTOR, GDAL_DCAP_MULTIPLE_VECTOR_LAYERS, GDAL_DCAP_FEATURE_STYLES,
          GDAL_DCAP_CURVE_GEOMETRIES, GDAL_DCAP_MEASURED_GEOMETRIES, GDAL_DCAP_Z_GEOMETRIES})
        driver->SetMetadataItem(capability, "YES");
    driver->pfnIdentify = Identify;
    driver->pfnOpen = Open;
    ogrdelta::DeclareCommands(driver);
    GetGDALDriverManager()->RegisterDriver(driver);
}
