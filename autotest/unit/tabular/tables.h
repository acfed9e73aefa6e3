/* Files in memory, opened as tables and printed. */
#ifndef OD_TEST_TABLES_H
#define OD_TEST_TABLES_H

#include "unit.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <cpl_vsi.h>
#include <ogr_api.h>

#include "tabular/table.h"

/* With its NUL bytes. */
#define BYTES(literal) ((od_span){(const uint8_t *)(literal), sizeof(literal) - 1})

#define assert_has(text, part)                                                                               \
    do {                                                                                                     \
        const char *text_ = (text);                                                                          \
        if (!strstr(text_, part))                                                                            \
            fail_msg("\"%s\" lacks \"%s\"", text_, part);                                                    \
    } while (0)

static od_buffer shown;
static bool opened_in_place;

static inline void save(const char *path, od_span bytes)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    assert_non_null(file);
    assert_int_equal(VSIFWriteL(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(VSIFCloseL(file), 0);
}

/* The key is id. `source` is the inside of that mapping; NULL gives the policy that names nothing. */
static inline od_policy *policy_with(const char *source, const char *attributes)
{
    static od_policy empty;
    od_policy *policy = &empty;
    od_error error;
    const char *text = CPLSPrintf("{policy_version: '1', layer: t, identity_column: id, source: {%s}, hash: "
                                  "{geometry: {method: none}, attributes: [%s], null_token: x}}",
                                  source ? source : "", attributes);
    if (source && od_policy_parse("policy.yaml", od_span_of(text), &policy, &error) != OGRDELTA_OK)
        fail_msg("%s", error.message);
    return policy;
}

static inline void show_feature(OGRFeatureH feature, int64_t row)
{
    size_t start = shown.size;
    bool filled = false;
    od_buffer_printf(&shown, row ? " / %d:" : " / ", (int)row);
    for (int i = 0; i < OGR_F_GetFieldCount(feature); i++) {
        od_buffer_printf(&shown, "%s%s", i ? "|" : "", OGR_F_GetFieldAsString(feature, i));
        filled |= *OGR_F_GetFieldAsString(feature, i) != '\0';
    }
    char *wkt = NULL;
    if (OGR_F_GetGeometryRef(feature) &&
        OGR_G_ExportToWkt(OGR_F_GetGeometryRef(feature), &wkt) == OGRERR_NONE)
        od_buffer_printf(&shown, " @%s", wkt);
    CPLFree(wkt);
    if (!filled)
        shown.size = start;
}

static inline void show_layer(const od_table_file *file, OGRLayerH layer, bool numbered)
{
    OGRFeatureDefnH definition = OGR_L_GetLayerDefn(layer);
    od_buffer_printf(&shown, "[%s] ", OGR_L_GetName(layer));
    for (int i = 0; i < OGR_FD_GetFieldCount(definition); i++) {
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(definition, i);
        od_buffer_printf(&shown, "%s%s", i ? "|" : "", OGR_Fld_GetNameRef(field));
        if (OGR_Fld_GetType(field) != OFTString)
            od_buffer_printf(&shown, ":%s", OGR_GetFieldTypeName(OGR_Fld_GetType(field)));
    }
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(feature))
        show_feature(feature, numbered ? OGR_F_GetFID(feature) + od_table_file_row_offset(file, layer) : 0);
}

/* "[layer] names / row / row" without blank rows, or the error. */
static inline const char *show(const char *name, const char *source, const char *attributes, bool numbered)
{
    od_policy *policy = policy_with(source, attributes);
    od_table_file *file;
    od_error error;
    shown.size = 0;
    assert_true(od_table_file_handles(name));
    if (od_table_file_open(policy, name, &file, &error) != OGRDELTA_OK)
        od_buffer_printf(&shown, "error: %s", error.message);
    if (source)
        od_policy_free(policy);
    GDALDatasetH dataset = file ? od_table_file_dataset(file) : NULL;
    opened_in_place = dataset && strstr(GDALGetDescription(dataset), name);
    for (int i = 0; dataset && i < GDALDatasetGetLayerCount(dataset); i++)
        show_layer(file, GDALDatasetGetLayer(dataset, i), numbered);
    assert_int_equal(CPLGetLastErrorType(), CE_None);
    od_table_file_close(file);
    return od_buffer_text(&shown);
}

static inline int start_gdal(void **state)
{
    (void)state;
    GDALAllRegister();
    return 0;
}

static inline int stop_gdal(void **state)
{
    (void)state;
    od_buffer_free(&shown);
    GDALDestroyDriverManager();
    return 0;
}

#endif
