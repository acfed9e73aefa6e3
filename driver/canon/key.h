/* A key is the bytes that identify a feature, made from the values of its identity columns. It is its
 * parts back to back. A part is a varint, 4 * length + kind, and then that many bytes. */
#ifndef OD_KEY_H
#define OD_KEY_H

#include "canon/cell.h"

typedef enum od_key_kind {
    OD_KEY_NULL = 0,
    OD_KEY_TEXT = 1, /* numbers and instants too, so that 7, 7.0 and "7" are one key */
    OD_KEY_BINARY = 2,
    OD_KEY_GEOMETRY = 3, /* the first 16 bytes of the SHA-256 of its canonical form */
} od_key_kind;

/* Appends one part for a value that is no geometry. `rule->type` is OD_TYPE_UNSET unless the policy names
 * one. This runs for every row. */
od_status od_key_put_value(od_cells *cells, const od_rule *rule, const od_value *value, od_buffer *key,
                           od_error *error);

void od_key_put(od_buffer *key, od_key_kind kind, od_span bytes);

/* Reads the next part as null, text or binary; a geometry's part comes as binary. False at the end. */
bool od_key_get(od_reader *key, od_value *part);

/* Whether all parts are null. */
bool od_key_is_null(od_span key);

/* Appends the key as `stable_id` shows it: its parts with | between them; nothing for a null part, and
 * lower-case hexadecimal for bytes. */
void od_key_print(od_span key, od_buffer *out);

/* The same for a message. */
od_value_text od_key_show(od_span key);

#endif
