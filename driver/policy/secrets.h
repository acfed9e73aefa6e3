/* Keeps passwords and tokens out of messages and out of the store, which holds a copy of the policy's text.
 * */
#ifndef OD_SECRETS_H
#define OD_SECRETS_H

#include "base/value.h"
#include "policy/tree.h"

/* Sets `secret` on the values of open options whose names say that they are passwords. */
void od_tree_mark_secrets(const od_tree *tree);

/* The node for a message: a quoted scalar without passwords, "a list" or "a mapping". */
od_value_text od_node_show(const od_node *node);

/* `text`, which the tree was parsed from, with its passwords masked. It is still valid YAML. */
const char *od_tree_masked_text(const od_tree *tree, od_span text, od_arena *arena);

#endif
