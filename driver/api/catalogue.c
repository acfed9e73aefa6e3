#include "api/catalogue.h"

#include <cpl_conv.h>

#include "api/handle.h"
#include "base/domain.h"
#include "base/gdal_errors.h"
#include "base/relationship.h"

OGRFieldDomainH od_catalogue_domain(const od_catalogue *catalogue, const char *name)
{
    for (size_t i = 0; i < catalogue->domain_count; i++)
        if (strcmp(OGR_FldDomain_GetName(catalogue->domains[i].handle), name) == 0)
            return catalogue->domains[i].handle;
    return NULL;
}

/* Returns its name here, or "" if GDAL takes no such domain. Layers from two sources may mean two things by
 * one name. */
static const char *add_domain(od_catalogue *catalogue, const od_column *column)
{
    od_arena names = {0};
    od_gdal_errors ignored;
    const char *name = column->domain;
    for (size_t i = 0; i < catalogue->domain_count; i++)
        if (od_same_domain(catalogue->domains[i].column, column))
            return OGR_FldDomain_GetName(catalogue->domains[i].handle);
    for (int number = 2; od_catalogue_domain(catalogue, name) && !names.failed; number++)
        name = od_arena_printf(&names, "%s_%d", column->domain, number);
    od_gdal_errors_begin(&ignored, NULL, "");
    OGRFieldDomainH made = names.failed ? NULL : od_domain_make(name, column->domain_bytes);
    od_gdal_errors_end(&ignored, OGRDELTA_OK, NULL);
    od_arena_free(&names);
    if (!made)
        return "";
    catalogue->domains =
        CPLRealloc(catalogue->domains, (catalogue->domain_count + 1) * sizeof *catalogue->domains);
    catalogue->domains[catalogue->domain_count++] = (struct od_listed_domain){made, column};
    return OGR_FldDomain_GetName(made);
}

/* An audit has no columns. */
static const od_schema *schema_of(const ogrdelta_delta *layer)
{
    static const od_schema none = {0};
    const od_layouts *layouts = &layer->changeset->layouts;
    return layouts->current ? &od_current_layout(layouts)->schema : &none;
}

static bool has_columns(const ogrdelta_delta *delta, const char *table, const od_strings *names)
{
    for (const ogrdelta_delta *layer = delta->layers; layer < delta->layers + delta->layer_count; layer++) {
        bool has = strcmp(layer->table_names[0], table) == 0;
        for (size_t i = 0; has && i < names->count; i++)
            has = od_schema_find(schema_of(layer), names->items[i], false) >= 0;
        if (has)
            return true;
    }
    return !*table;
}

/* A FID is a column only if the policy names it. The delta's own FIDs would link the wrong rows. */
static void add_relationship(od_catalogue *catalogue, const ogrdelta_delta *delta,
                             const od_relationship *from)
{
    if (!has_columns(delta, from->left, &from->left_fields) ||
        !has_columns(delta, from->right, &from->right_fields) ||
        !has_columns(delta, from->mapping, &from->left_mapping_fields) ||
        !has_columns(delta, from->mapping, &from->right_mapping_fields))
        return;
    catalogue->relationships = (GDALRelationshipH *)CPLRealloc(
        (void *)catalogue->relationships, (catalogue->relationship_count + 1) * sizeof(GDALRelationshipH));
    catalogue->relationships[catalogue->relationship_count++] = od_relationship_make(from);
}

void od_catalogue_fill(od_catalogue *catalogue, const ogrdelta_delta *delta, const char *driver)
{
    od_arena texts = {0};
    catalogue->driver = driver;
    for (size_t i = 0; i < delta->layer_count; i++) {
        const od_schema *schema = schema_of(&delta->layers[i]);
        for (size_t at = 0; at < schema->count; at++)
            if (schema->columns[at].domain)
                add_domain(catalogue, &schema->columns[at]);
        od_reader reader = od_reader_of(schema->relationships);
        for (od_relationship next; od_relationship_get(&reader, &texts, &next);)
            add_relationship(catalogue, delta, &next);
    }
    od_arena_free(&texts);
}

void od_catalogue_free(od_catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->domain_count; i++)
        OGR_FldDomain_Destroy(catalogue->domains[i].handle);
    for (size_t i = 0; i < catalogue->relationship_count; i++)
        GDALDestroyRelationship(catalogue->relationships[i]);
    CPLFree(catalogue->domains);
    CPLFree((void *)catalogue->relationships);
}

/* GDAL's Parquet and Arrow writers take whole-number codes for positions in a list of labels. They then fail
 * on a code that the domain lacks, and Parquet numbers the others anew. */
static bool spoils_codes(const char *driver, const od_column *column)
{
    return driver && (EQUAL(driver, "Parquet") || EQUAL(driver, "Arrow")) &&
           (column->type == OFTInteger || column->type == OFTInteger64);
}

/* A GeoPackage refuses a table with one alias twice, as when a deleted row brings back a renamed column. */
static bool repeats_alias(const char *driver, const od_schema *schema, size_t at)
{
    const char *alias = !driver || EQUAL(driver, "GPKG") ? schema->columns[at].alias : NULL;
    for (size_t i = 0; alias && i < at; i++)
        if (schema->columns[i].alias && strcmp(schema->columns[i].alias, alias) == 0)
            return true;
    return false;
}

void od_catalogue_introduce(od_catalogue *catalogue, const ogrdelta_table *table, OGRLayerH layer)
{
    const od_schema *schema = &table->schema;
    int fields = 0;
    for (size_t i = 0; i < schema->count; i++) {
        const od_column *column = &schema->columns[i];
        if (column->is_geometry)
            continue;
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(layer), fields++);
        if (column->domain && !spoils_codes(catalogue->driver, column))
            OGR_Fld_SetDomainName(field, add_domain(catalogue, column));
        if (repeats_alias(catalogue->driver, schema, i))
            OGR_Fld_SetAlternativeName(field, "");
    }
    if (schema->alias)
        GDALSetMetadataItem(layer, "ALIAS_NAME", schema->alias, NULL);
    if (schema->comment)
        GDALSetMetadataItem(layer, "DESCRIPTION", schema->comment, NULL);
}
