/* What reading PostgreSQL through libpq takes besides its od_row_reader: the settings of a connection, and
 * values out of the text that the server sends. */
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

#endif
