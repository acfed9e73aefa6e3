/* Writes JSON on one line, into a buffer that holds nothing else. The commas come by themselves. A name is
 * NULL for the outermost value and for the items of an array. */
#ifndef OD_JSON_H
#define OD_JSON_H

#include "base/names.h"

/* `bracket` is { or [, and } or ]. */
void od_json_open(od_buffer *out, const char *name, char bracket);
void od_json_close(od_buffer *out, char bracket);

/* NULL, and a real that is not finite, give null. */
void od_json_text(od_buffer *out, const char *name, const char *text);
void od_json_integer(od_buffer *out, const char *name, int64_t integer);
void od_json_real(od_buffer *out, const char *name, double real);
void od_json_bool(od_buffer *out, const char *name, bool truth);
void od_json_strings(od_buffer *out, const char *name, const od_strings *list);

/* A value that is JSON already. */
void od_json_raw(od_buffer *out, const char *name, const char *json);

#endif
