/* What a delta's GDAL dataset holds beside its layers: the domains of their fields, and their relationships.
 * C++ includes this header. */
#ifndef OD_CATALOGUE_H
#define OD_CATALOGUE_H

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts as {0}. It borrows from the delta. */
typedef struct od_catalogue {
    const char *driver;
    struct od_listed_domain {
        OGRFieldDomainH handle;
        const struct od_column *column; /* the first that has it */
    } * domains;
    size_t domain_count;
    GDALRelationshipH *relationships;
    size_t relationship_count;
} od_catalogue;

/* It makes no table. `driver` is the one that the delta will be written with, or NULL if that is not known.
 */
void od_catalogue_fill(od_catalogue *catalogue, const ogrdelta_delta *delta, const char *driver);
void od_catalogue_free(od_catalogue *catalogue);

/* Gives the layer its table's alias and comment, and ties its fields to their domains. It adds those that
 * only older rows bring. */
void od_catalogue_introduce(od_catalogue *catalogue, const ogrdelta_table *table, OGRLayerH layer);

/* NULL if there is none of that name. */
OGRFieldDomainH od_catalogue_domain(const od_catalogue *catalogue, const char *name);

#ifdef __cplusplus
}
#endif

#endif
