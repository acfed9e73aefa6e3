/* Aliases, comments and domains in a GeoPackage's schema extension. GDAL adds a domain but replaces none, so
 * each is added under the name of a draft, and then renamed. */
#include "apply/sqlite/sqlite.h"
#include "base/domain.h"
#include "base/gdal_errors.h"

#define CONSTRAINTS "gpkg_data_column_constraints"

/* GDAL keeps a domain's description in a further row. */
#define IS_NAMED " constraint_name IN ($1, '_' || $1 || '_domain_description')"

/* GDAL makes the extension's tables with it. `*draft` is NULL if GDAL takes no such domain. */
static od_status add_draft(od_sqlite *lite, const od_column *about, const char **draft, od_error *error)
{
    od_gdal_errors catcher;
    const char *name = od_arena_printf(&lite->base.arena, "ogrdelta_draft_%d", ++lite->drafts);
    od_gdal_errors_begin(&catcher, NULL, lite->base.label);
    OGRFieldDomainH domain = about->domain ? od_domain_make(name, about->domain_bytes)
                                           : OGR_GlobFldDomain_Create(name, "", OFTString, OFSTNone, "*");
    catcher.failed = false;
    *draft = domain && GDALDatasetAddFieldDomain(lite->dataset, domain, NULL) ? name : NULL;
    OGR_FldDomain_Destroy(domain);
    od_status status = catcher.failed || sqlite3_get_autocommit(lite->connection)
                           ? od_fail(error, "%s: cannot describe the column %s: %s", lite->base.label,
                                     about->name, od_gdal_errors_reason(&catcher, "GDAL gives no reason"))
                           : OGRDELTA_OK;
    return od_gdal_errors_end(&catcher, status, error);
}

/* The domain's own name, unless the file means something else by that. */
static od_status choose_name(od_target *target, const char *draft, const char **name, od_error *error)
{
    for (;; *name = od_arena_printf(&target->db->arena, "%s_%s", *name, target->name)) {
        od_answer clash;
        OD_TRY(OD_ASK(target->db, &clash, error,
                      "SELECT 1 FROM " CONSTRAINTS " WHERE constraint_name IN ($1, $2) AND EXISTS (SELECT 1 "
                      "FROM " CONSTRAINTS
                      " WHERE constraint_name = $1) GROUP BY constraint_type, value, min, max, "
                      "description HAVING count(*) = 1 LIMIT 1",
                      *name, draft));
        if (!clash.rows)
            return OGRDELTA_OK;
    }
}

static od_status add_column(od_target *target, const od_field *field, const od_column *about,
                            const char *domain, od_error *error)
{
    /* No two columns of a table may have one alias. */
    return OD_ASK(
        target->db, NULL, error,
        "REPLACE INTO gpkg_data_columns (table_name, column_name, name, description, constraint_name) "
        "VALUES ($1, $2, (SELECT $3 WHERE $3 <> '' AND NOT EXISTS (SELECT 1 FROM gpkg_data_columns WHERE "
        "table_name = $1 AND column_name <> $2 AND name = $3)), nullif($4, ''), nullif($5, ''))",
        target->name, field->name, about->alias ? about->alias : "", about->comment ? about->comment : "",
        domain ? domain : "");
}

/* The name of the column's domain in the file, or NULL if it has none that came from the delivery's. */
static od_status find_name(od_target *target, const od_field *field, const char **name, od_error *error)
{
    od_answer found = {0};
    bool has = false;
    OD_TRY(od_sqlite_has_table(target, "gpkg_data_columns", &has, error));
    if (has)
        OD_TRY(
            OD_ASK(target->db, &found, error,
                   "SELECT constraint_name FROM gpkg_data_columns WHERE table_name = $1 AND column_name = $2 "
                   "AND (constraint_name = $3 OR instr(constraint_name, $3 || '_' || $1) = 1)",
                   target->name, field->name, *name));
    *name = found.rows ? od_answer_at(&found, 0, 0) : NULL;
    return OGRDELTA_OK;
}

od_status od_geopackage_annotate(od_target *target, const od_field *field, const od_column *about,
                                 bool is_new, od_error *error)
{
    od_database *db = target->db;
    const char *name = about->domain, *draft = NULL;
    if (!od_sqlite_of(db)->is_geopackage)
        return OGRDELTA_OK;
    if (!field)
        return about->comment ? OD_ASK(db, NULL, error,
                                       "UPDATE gpkg_contents SET description = $1 WHERE table_name = $2",
                                       about->comment, target->name)
                              : OGRDELTA_OK;
    if (name && !is_new)
        OD_TRY(find_name(target, field, &name, error));
    if (name || (is_new && (about->alias || about->comment)))
        OD_TRY(add_draft(od_sqlite_of(db), about, &draft, error));
    if (!draft)
        return OGRDELTA_OK;
    if (name && is_new)
        OD_TRY(choose_name(target, draft, &name, error));
    OD_TRY(OD_ASK(db, NULL, error, "DELETE FROM " CONSTRAINTS " WHERE" IS_NAMED, name ? name : draft));
    if (name)
        OD_TRY(OD_ASK(db, NULL, error,
                      "UPDATE " CONSTRAINTS
                      " SET constraint_name = replace(constraint_name, $1, $2) WHERE" IS_NAMED,
                      draft, name));
    return is_new ? add_column(target, field, about, name, error) : OGRDELTA_OK;
}
