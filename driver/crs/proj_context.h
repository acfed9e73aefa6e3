/* Helpers for calling PROJ, for the files of this folder only. */
#ifndef OD_PROJ_CONTEXT_H
#define OD_PROJ_CONTEXT_H

#include <proj.h>
#include <stdbool.h>

/* A silent context with GDAL's search paths and without the network, or NULL. */
PJ_CONTEXT *od_proj_context(void);

/* The CRS without a height and without a bound datum shift, or NULL. The caller destroys it. */
PJ *od_proj_horizontal(PJ_CONTEXT *context, const PJ *crs);

/* The operation between two systems, with both in GIS order, or NULL. The caller destroys it. */
PJ *od_proj_between(PJ_CONTEXT *context, const PJ *from, const PJ *to);

/* As od_proj_between, from longitude and latitude in degrees on the datum of `horizontal` to it. */
PJ *od_proj_from_degrees(PJ_CONTEXT *context, const PJ *horizontal);

/* Whether both have one code of one authority. */
bool od_proj_same_code(const PJ *a, const PJ *b);

/* Whether the datum is of unknown name, as in a PROJ string. */
bool od_proj_is_unnamed(const PJ *datum);

/* Whether the CRS, which may be NULL, says what its heights mean; and whether two do, and disagree. */
bool od_proj_has_heights(PJ_CONTEXT *context, const PJ *crs);
bool od_proj_heights_differ(PJ_CONTEXT *context, const PJ *a, const PJ *b);

/* The CRS of our text, without its epoch; or NULL. The caller destroys it. */
PJ *od_proj_create(PJ_CONTEXT *context, const char *crs);

#endif
