/* A condition in OGR SQL, tested on one feature at a time. GDAL's C API has it only as the filter of a layer.
 */
#ifndef OD_WHERE_H
#define OD_WHERE_H

#include <ogr_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It is an OGRFeatureQuery. One thread at a time may use it. */
typedef struct od_where od_where;

/* For features of that definition. NULL if it is wrong. These report a failure to GDAL's handler. */
od_where *od_where_new(OGRFeatureDefnH definition, const char *condition);
bool od_where_holds(od_where *where, OGRFeatureH feature);

/* Accepts NULL. */
void od_where_free(od_where *where);

#ifdef __cplusplus
}
#endif

#endif
