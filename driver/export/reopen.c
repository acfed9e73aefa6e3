#include "export/reopen.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/ascii.h"

/* Readers must guess nothing, write nothing, fetch nothing, and refuse nothing for its size. */
static const char *const SETTINGS[][2] = {
    {"OGR_XLSX_HEADERS", "FORCE"},         {"OGR_ODS_HEADERS", "FORCE"},
    {"OGR_GEOJSON_DATE_AS_STRING", "YES"}, {"OGR_GEOJSON_MAX_OBJ_SIZE", "0"},
    {"OGR_CSV_MAX_LINE_SIZE", "-1"},       {"OGR_CSV_MAX_FIELD_COUNT", "1000000"},
    {"GML_FIELDTYPES", "ALWAYS_STRING"},   {"GML_DOWNLOAD_WFS_SCHEMA", "NO"},
    {"PG_LIST_ALL_TABLES", "YES"},         {"CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"}};

static const char *reader_of(const char *driver)
{
    return driver && EQUAL(driver, "KML") ? "LIBKML" : driver;
}

bool od_can_be_read_back(const char *driver)
{
    GDALDriverH reader = GDALGetDriverByName(reader_of(driver));
    return reader && GDALGetMetadataItem(reader, GDAL_DCAP_OPEN, NULL) && !EQUAL(driver, "Memory") &&
           !EQUAL(driver, "MEM");
}

/* A CSV file does not say how it was written. */
static char **add_csv_options(char **options, char **written_with, const OGRFeatureDefnH *written,
                              size_t count)
{
    const char *geometry = CSLFetchNameValueDef(written_with, "GEOMETRY", "");
    options = CSLSetNameValue(options, "HEADERS", "YES");
    options = CSLSetNameValue(options, "SEPARATOR", CSLFetchNameValue(written_with, "SEPARATOR"));
    if (EQUAL(geometry, "AS_WKT")) {
        od_buffer names = {0};
        od_put_text(&names, CSLFetchNameValueDef(written_with, "GEOMETRY_NAME", "WKT"));
        for (size_t layer = 0; layer < count; layer++)
            for (int i = 0; i < OGR_FD_GetGeomFieldCount(written[layer]); i++)
                od_buffer_printf(&names, ",%s",
                                 OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(written[layer], i)));
        options = CSLSetNameValue(options, "GEOM_POSSIBLE_NAMES", od_buffer_text(&names));
        od_buffer_free(&names);
    }
    for (const char *axis = *geometry ? "XYZ" : ""; *axis; axis++)
        if (strchr(geometry, *axis))
            options = CSLAddString(options, CPLSPrintf("%c_POSSIBLE_NAMES=%c", *axis, *axis));
    return options;
}

static GDALDatasetH open_dataset(const od_command *command, const OGRFeatureDefnH *written, size_t count)
{
    const char *const drivers[] = {reader_of(od_driver_of(command)), NULL};
    char **options = CSLSetNameValue(CSLDuplicate(command->open_options), "WRITE_GFS", "NO");
    if (*drivers && EQUAL(*drivers, "CSV"))
        options = add_csv_options(options, command->layer_options, written, count);
    GDALDatasetH dataset = NULL;
    for (int any = !*drivers; !dataset && any < 2; any++)
        dataset = GDALOpenEx(command->output, GDAL_OF_VECTOR, any ? NULL : drivers,
                             (const char *const *)options, NULL);
    CSLDestroy(options);
    return dataset;
}

static bool is_plain(uint8_t byte)
{
    return od_is_digit(byte) || (od_lower(byte) >= 'a' && od_lower(byte) <= 'z');
}

static uint8_t laundered(uint8_t byte)
{
    return !byte || byte > 127 || is_plain(byte) ? od_lower(byte) : '_';
}

bool od_names_may_collide(const char *a, const char *b, size_t most)
{
    size_t same = 0;
    while (same < most && a[same] && laundered((uint8_t)a[same]) == laundered((uint8_t)b[same]))
        same++;
    return same == most || (!a[same] && !b[same]);
}

static const char *skip_signs(const char *name)
{
    while (*name && !is_plain((uint8_t)*name))
        name++;
    return name;
}

/* Whether `found` may be `name` with its signs replaced, or cut to a format's length. */
static bool may_be_laundered(const char *found, const char *name)
{
    enum { SHORTEST_LIMIT = 10 };
    bool may_be_cut = strlen(found) >= SHORTEST_LIMIT;
    for (;; found++, name++) {
        found = skip_signs(found);
        name = skip_signs(name);
        if (!*found || od_lower((uint8_t)*found) != od_lower((uint8_t)*name))
            return !*found && (!*name || may_be_cut);
    }
}

static OGRLayerH unless_taken(const od_reopened *output, OGRLayerH layer)
{
    for (size_t i = 0; i < output->count; i++)
        if (output->layers[i].layer == layer)
            return NULL;
    return layer;
}

/* How sure it is that a layer of the output is the one that was written under some name. */
typedef enum likeness { SAME_NAME, OTHER_SIGNS, LAUNDERED, LIKENESS_COUNT } likeness;

static OGRLayerH find_layer(const od_reopened *output, const char *name, likeness wanted, bool is_written)
{
    if (wanted == SAME_NAME)
        return unless_taken(output, GDALDatasetGetLayerByName(output->dataset, name));
    OGRLayerH best = NULL;
    for (int i = 0; i < GDALDatasetGetLayerCount(output->dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(output->dataset, i);
        const char *found = OGR_L_GetName(layer);
        /* A database leaves out the name of its default schema. */
        const char *bare = strchr(name, '.') && !strchr(found, '.') ? strchr(name, '.') + 1 : name;
        bool fits = wanted == OTHER_SIGNS ? od_names_may_collide(found, name, SIZE_MAX) ||
                                                od_names_may_collide(found, bare, SIZE_MAX)
                                          : may_be_laundered(found, name) || may_be_laundered(found, bare);
        if (fits && (!best || strlen(found) >= strlen(OGR_L_GetName(best))) &&
            (is_written || strlen(found) >= strlen(bare)) && unless_taken(output, layer))
            best = layer;
    }
    return best;
}

static void find_layers(od_reopened *output, const od_command *command, const OGRFeatureDefnH *written,
                        bool is_written)
{
    const char *schema = CSLFetchNameValue(command->layer_options, "SCHEMA");
    for (likeness wanted = SAME_NAME; wanted < LIKENESS_COUNT; wanted++) {
        for (size_t i = 0; i < output->count; i++) {
            char name[1024];
            (void)snprintf(name, sizeof name, "%s%s%s", schema ? schema : "", schema ? "." : "",
                           command->layer ? command->layer : OGR_FD_GetName(written[i]));
            if (!output->layers[i].layer)
                output->layers[i].layer = find_layer(output, name, wanted, is_written);
        }
    }
    /* A file of one layer names it as it likes, and a new layer is the last. */
    int count = GDALDatasetGetLayerCount(output->dataset);
    bool is_alone =
        !GDALGetMetadataItem(GDALGetDatasetDriver(output->dataset), GDAL_DCAP_MULTIPLE_VECTOR_LAYERS, NULL) &&
        count == 1 && !command->layer;
    if (output->count == 1 && !output->layers->layer && count && (is_written || is_alone))
        output->layers->layer = GDALDatasetGetLayer(output->dataset, count - 1);
}

static const char *name_of(OGRFeatureDefnH definition, int index)
{
    return OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(definition, index));
}

static void find_fields(od_found_layer *output, const char *driver, OGRFeatureDefnH written, bool appends)
{
    OGRFeatureDefnH found = OGR_L_GetLayerDefn(output->layer);
    int count = OGR_FD_GetFieldCount(written), found_count = OGR_FD_GetFieldCount(found);
    int *fields = output->fields = CPLCalloc((size_t)count + 1, sizeof *fields);
    bool *taken = CPLCalloc((size_t)found_count + 1, sizeof *taken);
    for (int i = 0; i < count; i++) {
        /* LIBKML has fields of its own, such as id, and adds a 2 to the names that meet them. */
        const char *second = CPLSPrintf("%s2", name_of(written, i));
        bool moved = OGR_FD_GetFieldIndex(found, second) >= 0 && OGR_FD_GetFieldIndex(written, second) < 0 &&
                     EQUAL(driver, "LIBKML");
        fields[i] = OGR_FD_GetFieldIndex(found, moved ? second : name_of(written, i));
        if (fields[i] >= 0)
            taken[fields[i]] = true;
        else if (EQUAL(OGR_L_GetFIDColumn(output->layer), name_of(written, i)))
            fields[i] = OD_IS_THE_FID;
    }
    /* These two keep the order, and may give one field's name to another. */
    bool in_order = !appends && count == found_count &&
                    (EQUAL(driver, "ESRI Shapefile") || EQUAL(driver, "MapInfo File"));
    for (int i = 0; i < count; i++) {
        fields[i] = in_order ? i : fields[i];
        for (int j = 0; fields[i] == OD_IS_MISSING && j < found_count; j++) {
            if (!taken[j] && may_be_laundered(name_of(found, j), name_of(written, i))) {
                fields[i] = j;
                taken[j] = true;
            }
        }
        /* LIBKML writes dates, and an id that is a number, but leaves them out of the schema. */
        OGRFieldType type = OGR_Fld_GetType(OGR_FD_GetFieldDefn(written, i));
        if (EQUAL(driver, "LIBKML") && type != OFTString &&
            (fields[i] == OD_IS_MISSING ||
             (fields[i] >= 0 && EQUAL(name_of(found, fields[i]), "id") &&
              OGR_Fld_GetType(OGR_FD_GetFieldDefn(found, fields[i])) == OFTString)))
            fields[i] = OD_IS_HIDDEN;
    }
    CPLFree(taken);
}

void od_reopen(const od_command *command, const OGRFeatureDefnH *written, size_t count, bool is_written,
               od_reopened *output)
{
    *output = (od_reopened){.layers = CPLCalloc(count + 1, sizeof(od_found_layer)),
                            .count = count,
                            .saved_settings = CPLGetThreadLocalConfigOptions()};
    for (size_t i = 0; i < OD_COUNT(SETTINGS); i++)
        CPLSetThreadLocalConfigOption(SETTINGS[i][0], SETTINGS[i][1]);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    output->dataset = open_dataset(command, written, count);
    if (output->dataset)
        find_layers(output, command, written, is_written);
    for (size_t i = 0; i < count; i++)
        if (output->layers[i].layer)
            find_fields(&output->layers[i], GDALGetDriverShortName(GDALGetDatasetDriver(output->dataset)),
                        written[i], command->appends);
    CPLPopErrorHandler();
}

void od_reopened_close(od_reopened *output)
{
    if (output->dataset)
        GDALClose(output->dataset);
    CPLSetThreadLocalConfigOptions((const char *const *)output->saved_settings);
    CSLDestroy(output->saved_settings);
    for (size_t i = 0; i < output->count; i++)
        CPLFree(output->layers[i].fields);
    CPLFree(output->layers);
}

int od_found_field(const od_found_layer *output, int field, bool is_key)
{
    if (output->fields[field] != OD_IS_MISSING || !is_key)
        return output->fields[field];
    /* GeoJSON's ID_FIELD moves a key into the feature's id. */
    int id = OGR_L_FindFieldIndex(output->layer, "id", TRUE);
    return id >= 0 ? id : OD_IS_THE_FID;
}
