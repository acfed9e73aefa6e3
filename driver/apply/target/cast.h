/* Casting a delivered value to the type of its column in the target, such as the text "7" to an integer.
 * A value that the column would round, cut or otherwise change is refused. */
#ifndef OD_CAST_H
#define OD_CAST_H

#include "apply/target/target.h"
#include "canon/definition.h"

/* Where one column of the source goes. */
typedef struct od_mapping {
    const od_field *field;
    const od_rule *key, *hashed; /* NULL unless it is that */
} od_mapping;

od_mapping od_mapping_of(const od_definition *definition, const od_column *column, const od_field *field);

/* Starts as {.backend = ..., .cells = od_cells_new()}. */
typedef struct od_caster {
    const od_backend *backend;
    od_cells *cells;
    od_arena arena; /* holds the results; the caller resets and checks it */
    od_buffer scratch, keys[2];
} od_caster;

void od_caster_free(od_caster *caster);

/* False if the column cannot hold the value, or would give back another key or a change. */
bool od_cast(od_caster *caster, const od_mapping *mapping, const od_value *value, od_value *converted);

/* Whether a column that was sent a cast value, and gives back `found`, has kept that value. */
od_status od_cast_holds(od_caster *caster, od_database *db, const od_field *field, const od_value *sent,
                        const od_value *found, bool *same, od_error *error);

#endif
