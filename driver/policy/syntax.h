/* Turns a syntax error of libyaml into a message with the line, the column and a hint at what to correct. */
#ifndef OD_SYNTAX_H
#define OD_SYNTAX_H

#include <yaml.h>

#include "policy/tree.h"

/* Sets the error for a parser that failed on `text`. It quotes nothing from the file. */
void od_syntax_error(const od_tree *tree, const yaml_parser_t *parser, od_span text, od_error *error);

/* The remedy for an unquoted value that starts with a character that YAML reserves. */
#define OD_QUOTE_HINT "put a key or value that starts with one of * & ! % @ { [ in single quotes"
#define OD_BACKSLASH_HINT                                                                                    \
    "a backslash in double quotes starts an escape: put a Windows path in single quotes, or use /"

#endif
