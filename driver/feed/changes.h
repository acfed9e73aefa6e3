/* What `events` and `tiles` share: a walk over a delta's changes, each with its row before and after, and the
 * geometries in those rows. */
#ifndef OD_FEED_CHANGES_H
#define OD_FEED_CHANGES_H

#include "table/table.h"

typedef struct od_feed_change {
    const od_table_reader *reader; /* it has the change, and the values of our own columns */
    size_t row;
    const od_side *before, *after; /* NULL before an insert, and after a delete */
} od_feed_change;

/* A side has no values where the store kept none. The old side of a delete then has those of its key. */
typedef od_status od_feed_visitor(void *context, const od_feed_change *change, od_error *error);

/* The table of that layer, or NULL past the last. One that does not list changes, such as an audit, is
 * OGRDELTA_USAGE. */
od_status od_feed_table(ogrdelta_delta *delta, int layer, const ogrdelta_table **table, od_error *error);

/* Visits the table's rows in order, except the unchanged ones. */
od_status od_feed_walk(const ogrdelta_table *table, od_feed_visitor *visit, void *context, od_error *error);

static inline const od_schema *od_feed_schema(const od_feed_change *change, const od_side *side)
{
    return &od_layout_of(&change->reader->table->of.changeset->layouts, side->version.layout)->schema;
}

/* The CRS that the side's geometry in that column is in, or NULL. */
const char *od_feed_crs(const od_feed_change *change, const od_side *side, size_t column);

/* The geometry, with its arcs as straight pieces of so many degrees. The caller destroys it. `had_arcs` may
 * be NULL. */
od_status od_feed_geometry(od_span wkb, double degrees, OGRGeometryH *geometry, bool *had_arcs,
                           od_error *error);

/* Hands the line, with a line end, to the caller's function, and empties it. */
od_status od_feed_emit(ogrdelta_line_func emit, void *data, od_buffer *line, od_error *error);

#endif
