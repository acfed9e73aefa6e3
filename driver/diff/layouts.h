/* Columns come, go and change their types, and policies change. Each version names the layout that it was
 * written with, and is read here in the terms of the current one. */
#ifndef OD_LAYOUTS_H
#define OD_LAYOUTS_H

#include "crs/crs.h"
#include "store/change.h"
#include "store/runs.h"

typedef struct od_layout {
    od_span bytes;
    od_definition definition;
    od_schema schema;

    od_binding binding;     /* of the current definition to this schema */
    bool stale;             /* its digests are of another definition */
    int *same_slots;        /* for each current slot, the one here with the same canonical form, or -1 */
    const char **pipelines; /* for each column, what moves it to the current CRS; or NULL */
} od_layout;

/* Starts as {0}. An arena owns it. Layouts are numbered from 1. */
typedef struct od_layouts {
    od_layout *items;
    uint32_t count, stored; /* those past `stored` are not in the store yet */
    uint32_t current;
} od_layouts;

/* `store` may be NULL. */
od_status od_layouts_load(od_store *store, od_arena *arena, od_layouts *layouts, od_error *error);

/* Finds or adds the layout, once, and returns its number in `current`. */
od_status od_layouts_adopt(od_layouts *layouts, const od_definition *definition, const od_schema *schema,
                           od_arena *arena, od_error *error);

/* Relates every layout to `current`. An operation between two CRSs is taken from `pinned`, or added to it. */
od_status od_layouts_relate(od_layouts *layouts, od_operations *pinned, od_arena *arena, od_error *error);

static inline const od_layout *od_layout_of(const od_layouts *layouts, uint32_t number)
{
    return &layouts->items[number - 1];
}

static inline const od_layout *od_current_layout(const od_layouts *layouts)
{
    return od_layout_of(layouts, layouts->current);
}

/* Starts as {.layouts = ...}. One thread at a time may use it. */
typedef struct od_row_decoder {
    const od_layouts *layouts;
    od_arena arena; /* holds the values; the caller resets it */
    od_buffer projectors;
} od_row_decoder;

/* Fills in the side's values. Geometry comes in the current CRS. */
od_status od_decode(od_row_decoder *decoder, od_side *side, od_error *error);
void od_row_decoder_free(od_row_decoder *decoder);

#endif
