#include <stdlib.h>

#include "base/domain.h"
#include "base/field.h"
#include "source/internal.h"

const char *od_column_name(const od_policy *policy, const char *name, od_arena *arena)
{
    int at = od_strings_find_name(&policy->source.rename_from, name);
    return od_arena_copy(arena, od_trim(od_span_of(at < 0 ? name : policy->source.rename_to.items[at])));
}

static bool policy_needs(const od_policy *policy, const char *name)
{
    bool found =
        (policy->match.mode != OD_MATCH_ASSIGN && od_strings_find_name(&policy->identity, name) >= 0) ||
        od_strings_find_name(&policy->attributes, name) >= 0 ||
        (policy->incremental.column && od_name_equal(policy->incremental.column, name)) ||
        (policy->apply.partition_column && od_name_equal(policy->apply.partition_column, name));
    for (size_t i = 0; i < policy->order_by_count; i++)
        found |= od_name_equal(policy->order_by[i].column, name);
    return found;
}

/* The FID's own name if it is to be a column, else NULL. A field of that name comes first. */
static const char *fid_name(const od_policy *policy, OGRLayerH layer, od_arena *scratch)
{
    const char *name = OGR_L_GetFIDColumn(layer);
    name = name && *name ? name : "fid";
    const char *wanted = od_column_name(policy, name, scratch);
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(layer);
    for (int i = 0; i < OGR_FD_GetFieldCount(layout); i++) {
        const char *field = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(layout, i));
        if (od_name_equal(od_column_name(policy, field, scratch), wanted))
            return NULL;
    }
    return policy_needs(policy, wanted) ? name : NULL;
}

static od_link *add_link(od_source *source, od_input *input, od_link_kind kind, int index, od_column own)
{
    own.name = od_arena_text(&source->arena, own.name);
    own.alias = od_arena_text(&source->arena, own.alias);
    own.comment = od_arena_text(&source->arena, own.comment);
    input->links.items[input->links.count] = (od_link){.kind = kind, .index = index, .own = own};
    return &input->links.items[input->links.count++];
}

/* GDAL gives a dictionary column of Parquet or Arrow a domain, "<column>Domain", which queries and VRTs keep.
 */
static bool is_dictionary(const od_source *source, const od_handle *handle, OGRFieldDefnH field,
                          od_arena *scratch)
{
    const char *domain = OGR_Fld_GetDomainName(field);
    if (source->request.as_gdal || !domain || !*domain || OGR_Fld_GetType(field) == OFTString)
        return false;
    return od_is_arrow(handle) ||
           (od_handle_is(handle, "OGR_VRT") &&
            strcmp(domain, od_arena_printf(scratch, "%sDomain", OGR_Fld_GetNameRef(field))) == 0);
}

static void add_field(od_source *source, od_input *input, int index, OGRFieldDefnH field, od_arena *scratch)
{
    od_link *link = add_link(source, input, OD_LINK_FIELD, index, od_column_of_field(field));
    link->is_dictionary = is_dictionary(source, &input->handle, field, scratch);
    if (link->is_dictionary)
        link->own = (od_column){.name = link->own.name, .type = OFTString};
}

/* The FID of a CSV file or a sheet is a line number, which a blank line has too. */
static void add_fid(od_source *source, od_input *input, const char *name, od_arena *scratch)
{
    const od_policy *policy = &source->opener.policy;
    od_link *link = add_link(source, input, OD_LINK_FID, 0, (od_column){.name = name, .type = OFTInteger64});
    link->is_key = !source->request.as_gdal && !input->handle.table &&
                   od_strings_find_name(&policy->identity, od_column_name(policy, name, scratch)) >= 0;
}

static od_status list_links(od_source *source, od_input *input, od_arena *scratch, od_error *error)
{
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(input->handle.layer);
    int fields = OGR_FD_GetFieldCount(layout), geometries = OGR_FD_GetGeomFieldCount(layout);
    input->links.items = od_arena_alloc(&source->arena, (size_t)fields + geometries + 1, sizeof(od_link));
    if (!input->links.items)
        return od_no_memory(error);
    const char *fid = fid_name(&source->opener.policy, input->handle.layer, scratch);
    if (fid)
        add_fid(source, input, fid, scratch);
    for (int i = 0; i < fields; i++)
        add_field(source, input, i, OGR_FD_GetFieldDefn(layout, i), scratch);
    for (int i = 0; i < geometries; i++) {
        OGRGeomFieldDefnH field = OGR_FD_GetGeomFieldDefn(layout, i);
        add_link(source, input, OD_LINK_GEOMETRY, i,
                 (od_column){.name = OGR_GFld_GetNameRef(field),
                             .is_geometry = true,
                             .shape = OGR_GFld_GetType(field)});
    }
    return od_arena_check(&source->arena, error);
}

typedef struct folded_name {
    const char *text;
    bool is_geometry;
    size_t link;
} folded_name;

static int compare_names(const folded_name *a, const folded_name *b)
{
    return a->is_geometry != b->is_geometry ? a->is_geometry - b->is_geometry : strcmp(a->text, b->text);
}

static int by_name_and_place(const void *left, const void *right)
{
    const folded_name *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : (a->link > b->link) - (a->link < b->link);
}

static od_status refuse_twins(const od_source *source, const od_input *input, const od_schema *named,
                              od_arena *scratch, od_error *error)
{
    folded_name *names = od_arena_alloc(scratch, named->count, sizeof *names);
    if (!names)
        return od_no_memory(error);
    for (size_t i = 0; i < named->count; i++)
        names[i] =
            (folded_name){od_name_fold(scratch, named->columns[i].name), named->columns[i].is_geometry, i};
    OD_TRY(od_arena_check(scratch, error));
    qsort(names, named->count, sizeof *names, by_name_and_place);
    for (size_t i = 1; i < named->count; i++) {
        if (compare_names(&names[i - 1], &names[i]) != 0)
            continue;
        const char *a = input->links.items[names[i - 1].link].own.name;
        const char *b = input->links.items[names[i].link].own.name;
        if (od_name_equal(a, b))
            return od_fail(
                error,
                "%s has two columns of one name, \"%s\" and \"%s\"; rename one in the delivery, or "
                "choose columns with source.sql",
                input->part->label, a, b);
        return od_fail(error,
                       "%s: source.rename gives \"%s\" and \"%s\" of %s the same name, \"%s\"; rename both",
                       od_policy_location(source->request.policy, "source.rename").text, a, b,
                       input->part->label, named->columns[names[i].link].name);
    }
    return OGRDELTA_OK;
}

static void merge(od_source *source, od_input *input, const od_schema *named)
{
    const od_schema before = source->schema;
    for (size_t i = 0; i < named->count; i++) {
        const od_column *column = &named->columns[i];
        bool in_place = i < before.count && !column->is_geometry && !before.columns[i].is_geometry &&
                        od_name_equal(before.columns[i].name, column->name);
        int at = in_place ? (int)i : od_schema_partner(&before, named, column);
        if (at >= 0)
            od_column_widen(&source->schema.columns[at], column);
        else
            at = od_schema_add(&source->schema, &source->arena, column);
        input->links.items[i].column = (size_t)at;
    }
}

static void read_domain(od_source *source, const od_handle *handle, const od_link *link)
{
    OGRFieldDefnH field = OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(handle->layer), link->index);
    const char *name = OGR_Fld_GetDomainName(field);
    od_column *column = &source->schema.columns[link->column];
    OGRFieldDomainH domain = *name ? GDALDatasetGetFieldDomain(handle->dataset, name) : NULL;
    if (domain && column->type == link->own.type) {
        column->domain = od_arena_text(&source->arena, name);
        column->domain_bytes = od_domain_bytes(domain, &source->arena);
    }
}

static const char *item_of(OGRLayerH layer, const char *name, od_arena *arena)
{
    const char *text = GDALGetMetadataItem(layer, name, NULL);
    return text && *text ? od_arena_text(arena, text) : NULL;
}

/* What the supplier says of the layer and its columns; of several parts, the last. What GDAL cannot read of
 * it keeps no row from being read. */
static void read_notes(od_source *source, const od_input *input)
{
    const od_handle *handle = &input->handle;
    GDALDriverH driver = GDALGetDatasetDriver(handle->dataset);
    od_gdal_errors ignored;
    source->format = handle->table || !driver ? NULL
                     : handle->from_sql       ? "SQL"
                                              : GDALGetDriverShortName(driver);
    od_gdal_errors_begin(&ignored, NULL, "");
    for (size_t i = 0; i < input->links.count; i++)
        if (input->links.items[i].kind == OD_LINK_FIELD && !input->links.items[i].is_dictionary)
            read_domain(source, handle, &input->links.items[i]);
    if (!handle->from_sql) {
        source->schema.alias = item_of(handle->layer, "ALIAS_NAME", &source->arena);
        source->schema.comment = item_of(handle->layer, "DESCRIPTION", &source->arena);
        source->schema.relationships = od_relationships_read(&source->opener.policy, handle, &source->arena);
    }
    od_gdal_errors_end(&ignored, OGRDELTA_OK, NULL);
}

const char *od_source_format(const od_source *source)
{
    return source->format;
}

od_status od_columns_link(od_source *source, od_input *input, od_error *error)
{
    od_status status;
    od_arena scratch = {0};
    od_schema named = {0};
    OD_GOTO(list_links(source, input, &scratch, error));
    for (size_t i = 0; i < input->links.count; i++) {
        od_column column = input->links.items[i].own;
        column.name = od_column_name(&source->opener.policy, column.name, &scratch);
        od_schema_add(&named, &scratch, &column);
    }
    OD_GOTO(refuse_twins(source, input, &named, &scratch, error));
    merge(source, input, &named);
    read_notes(source, input);
    status = od_arena_check(&source->arena, error);
cleanup:
    od_arena_free(&scratch);
    return status;
}

static bool fits(const od_link *link, OGRFeatureDefnH layout)
{
    if (link->kind != OD_LINK_FIELD)
        return link->kind == OD_LINK_FID || link->index < OGR_FD_GetGeomFieldCount(layout);
    if (link->index >= OGR_FD_GetFieldCount(layout))
        return false;
    od_column now = od_column_of_field(OGR_FD_GetFieldDefn(layout, link->index));
    return (link->is_dictionary || now.type == link->own.type) && strcmp(now.name, link->own.name) == 0;
}

od_status od_input_open(od_source *source, const od_input *input, od_handle *handle, od_error *error)
{
    const od_part *part = input->sample.path && handle == &input->handle ? &input->sample.part : input->part;
    OD_TRY(od_handle_open(&source->opener, part, handle, error));
    od_status status = OGRDELTA_OK;
    for (size_t i = 0; i < input->links.count && status == OGRDELTA_OK; i++)
        if (!fits(&input->links.items[i], OGR_L_GetLayerDefn(handle->layer)))
            status = od_fail(error, "%s changed while it was read; try again when it is complete",
                             input->part->label);
    if (status == OGRDELTA_OK && source->opener.policy.source.where)
        status = od_handle_filter(&source->opener, input->part, handle, NULL, error);
    if (status != OGRDELTA_OK)
        od_handle_close(handle);
    return status;
}
