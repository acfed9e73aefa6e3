/* Parses one YAML document into a tree whose nodes know their line and column, for messages. Scalars stay
 * text, since each key decides the type of its value. Aliases and merges are resolved. */
#ifndef OD_TREE_H
#define OD_TREE_H

#include "base/arena.h"

/* Depth, nodes and text count an alias as all that it stands for. */
enum {
    OD_POLICY_MAX_BYTES = 1 << 20,
    OD_POLICY_MAX_DEPTH = 32,
    OD_POLICY_MAX_NODES = 100000,
    OD_POLICY_MAX_TEXT = 8 << 20,
};

typedef enum od_node_kind { OD_SCALAR, OD_SEQUENCE, OD_MAPPING } od_node_kind;

typedef struct od_entry {
    struct od_node *key; /* a scalar; NULL in a sequence */
    struct od_node *value;
} od_entry;

typedef struct od_node {
    od_node_kind kind;
    size_t line, column; /* from 1 */
    const char *anchor;  /* or NULL */

    const char *text; /* "" unless a scalar. It is terminated, but may hold a NUL */
    size_t size;
    bool plain, double_quoted;
    bool secret;          /* a password */
    size_t start, end;    /* in the file, in characters */
    struct od_node *next; /* the next scalar in the file */

    od_entry *entries; /* in the order of the file */
    size_t count;
} od_node;

typedef struct od_tree {
    const char *path;
    od_node *root; /* an empty file gives an empty scalar */
    od_node *first_scalar;
} od_tree;

/* `text` is UTF-8. The arena owns the tree, which borrows `path`. */
od_status od_tree_parse(const char *path, od_span text, od_arena *arena, od_tree *tree, od_error *error);

/* The entry of a dotted key, in any letter case; else that of its nearest written parent; else NULL.
 * `found` tells whether it is the key's own. */
const od_entry *od_tree_find(const od_tree *tree, const char *key, bool *found);

/* Where a dotted key stands; else where its nearest written parent does; else the root. */
const od_node *od_tree_nearest(const od_tree *tree, const char *key);

/* Sets the error "file:line:column: key: ...", at `node`. `key` may be "". */
void od_tree_error(const od_tree *tree, const od_node *node, const char *key, od_error *error,
                   const char *format, ...) OD_PRINTF(5);
#define od_tree_fail(...) (od_tree_error(__VA_ARGS__), OGRDELTA_USAGE)

/* Whether it is nothing, ~ or null, without quotes. */
bool od_node_is_null(const od_node *node);

static inline od_span od_node_span(const od_node *node)
{
    return (od_span){(const uint8_t *)node->text, node->size};
}

#endif
