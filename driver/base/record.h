/* A record is how a row is kept in the store and in temporary files: its values back to back, without
 * loss. Each is its od_tag in one byte, then:
 *
 *   null                  nothing
 *   integer               zigzag varint
 *   real, float32         a double
 *   text, binary, list    varint length, bytes
 *   date, time, datetime  year (2 bytes), month, day, hour, minute, zone, milliseconds (2 bytes)
 *   geometry              varint length of the WKB, then the WKB packed as wkb_pack.h describes
 *
 * Since store format 2, a byte that is no od_tag may come in front of a value, to say more about it:
 *
 *   16, 17                the text that follows is a decimal, or is loose
 *   18                    a zigzag varint with the microseconds of the time that follows
 */
#ifndef OD_RECORD_H
#define OD_RECORD_H

#include "base/names.h"
#include "base/value.h"

void od_record_put(od_buffer *out, const od_value *value);

/* Reads the next value, or returns false if the bytes are malformed or the arena fails. The value borrows
 * from the record, or for a geometry from `arena`. Without an arena, a geometry is malformed. */
bool od_record_get(od_reader *reader, od_arena *arena, od_value *value);

/* Reads a record of exactly `count` values. */
bool od_record_read(od_span record, od_arena *arena, od_value *values, size_t count);

/* A text or NULL, for the structures that are kept as records. */
void od_record_put_text(od_buffer *out, const char *text);
const char *od_record_get_text(od_reader *reader, od_arena *arena);

/* A varint count, then that many texts. */
void od_record_put_strings(od_buffer *out, const od_strings *list);
od_strings od_record_get_strings(od_reader *reader, od_arena *arena);

/* Reads a varint count, and returns zeroed room for that many items. After a failure the count is 0. */
void *od_record_get_array(od_reader *reader, od_arena *arena, size_t size, size_t *count);

#endif
