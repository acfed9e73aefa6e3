/* The fast way from the text of one JSON object to its item. simdjson does the parsing. */
#ifndef OD_JSON_STRICT_H
#define OD_JSON_STRICT_H

#include "source/read/json_items.h"

typedef struct od_json_strict od_json_strict;

/* Appends the item, as yajl would make it. False, with `out` as it was, if the text is not strict JSON in
 * UTF-8, is deeply nested, or has a number that no double holds; and without memory. */
bool od_json_strict_parse(od_json_strict **parser, od_span text, od_buffer *out);
void od_json_strict_free(od_json_strict *parser);

#endif
