/* What reading PostgreSQL through libpq takes besides its od_row_reader: the settings of a connection, and
 * values out of the text or the bytes that the server sends. */
#ifndef OD_READ_POSTGRES_H
#define OD_READ_POSTGRES_H

#include "base/schema.h"
#include "base/value.h"

/* GDAL's name of a database, as libpq takes it: without PG: and the settings that are GDAL's own. `*schema`
 * gets the schema that those name, if they do. */
const char *od_postgres_settings(const char *name, od_arena *arena, const char **schema);

/* The value of a cell, which borrows from the text or the arena. `type` is the OID of its type. False for a
 * geometry that cannot be read. */
bool od_postgres_cell(const od_column *column, unsigned type, od_span text, od_arena *arena, od_value *value);

/* Takes PostGIS's WKB, and overwrites its SRID. */
bool od_postgres_geometry(uint8_t *wkb, size_t size, od_arena *arena, od_value *value);

/* postgres_binary.c */

/* Whether od_postgres_binary_cell, which is as od_postgres_cell, reads such a column. `in_utc` tells that the
 * session's time zone is UTC. */
bool od_postgres_takes_binary(const od_column *column, unsigned type, bool in_utc);
bool od_postgres_binary_cell(const od_column *column, unsigned type, od_span bytes, od_arena *arena,
                             od_value *value);
int64_t od_postgres_integer(od_span bytes);

/* Replaces `cells` with `width` od_spans for each of some whole rows of a binary COPY. They lie in `copied`
 * and have terminators; a null has no `data`. False if the rows are malformed. */
bool od_postgres_split_rows(od_buffer *copied, bool is_first, size_t width, od_buffer *cells);

#endif
