/* Reads JSON text and OGR's lists into one kind of tree, so that they can be hashed and compared whatever
 * their white space, order of members or spelling of numbers. base/json.h is for writing JSON. */
#ifndef OD_CANON_JSON_H
#define OD_CANON_JSON_H

#include "canon/amount.h"
#include "policy/policy.h"

enum { OD_JSON_MAX_DEPTH = 128 };

typedef enum od_json_kind {
    OD_JSON_NULL,
    OD_JSON_NUMBER, /* true and false too */
    OD_JSON_STRING,
    OD_JSON_ARRAY,
    OD_JSON_OBJECT,
} od_json_kind;

/* An arena owns the tree, which may also borrow from the value that it was read from. */
typedef struct od_json_node {
    od_json_kind kind;
    od_span name; /* of a member */
    union {
        od_amount amount;
        od_span string;             /* after the rule's trim and ignore_case */
        struct od_json_node *first; /* members are sorted by name */
    };
    struct od_json_node *next;
} od_json_node;

/* Reads a list, a number or text. Text is JSON, or OGR's "(2:a,b)", or else a string without its quotes, as
 * GeoJSON's columns of mixed types deliver one. NULL if the arena fails, or for text that starts as an array
 * or object but is malformed or too deep. */
const od_json_node *od_json_read(od_arena *arena, const od_rule *rule, const od_value *value);

/* Splits "(2:a,b)" into its count and "a,b". */
bool od_json_split_list(od_span text, size_t *count, od_span *items);

/* Takes `pieces` comma-separated pieces, and the comma after them, off the front. `items->data` is NULL after
 * the last piece, and so is that of the result if there are too few. */
od_span od_json_take_pieces(od_span *items, size_t pieces);

/* Appends the canonical text. */
void od_json_print(const od_json_node *json, od_buffer *out);

bool od_json_match(od_arena *arena, const od_rule *rule, const od_json_node *a, const od_json_node *b);

/* Whether `text` is "(2:a,b)" for that array. It quotes nothing, so only the array can tell which commas
 * part its items and which of them are numbers. */
bool od_json_match_list(od_arena *arena, const od_rule *rule, const od_json_node *array, od_span text);

#endif
