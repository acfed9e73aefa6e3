/* A value as a column of the target holds it, without loss. */
#ifndef OD_FIT_H
#define OD_FIT_H

#include "apply/target.h"
#include "canon/definition.h"

/* Where one column of the source goes. */
typedef struct od_route {
    const od_field *field;
    const od_rule *key, *hashed; /* NULL unless it is that */
} od_route;

/* Starts as {.backend = ..., .cells = od_cells_new()}. */
typedef struct od_fitter {
    const od_backend *backend;
    od_cells *cells;
    od_arena arena; /* holds the results; the caller resets and checks it */
    od_buffer scratch, keys[2];
} od_fitter;

void od_fitter_free(od_fitter *fitter);

/* False if the column cannot hold the value, or would give back another key or a change. */
bool od_fit(od_fitter *fitter, const od_route *route, const od_value *value, od_value *fitted);

#endif
