/* Writes YAML with comments, which libyaml cannot. */
#ifndef OD_SURVEY_YAML_H
#define OD_SURVEY_YAML_H

#include "base/buffer.h"

/* Bare only if every YAML reader takes it for text. */
void od_yaml_scalar(od_buffer *out, const char *text);

/* Without an exponent, which not every YAML reader takes for a number. */
void od_yaml_decimal(od_buffer *out, double number);

/* In brackets, on as many lines as it takes. */
void od_yaml_list(od_buffer *out, const char *const *items, size_t count);

/* Lines of their own. `text` may be NULL. */
void od_yaml_comment(od_buffer *out, int indent, const char *text);

/* `comment` may be NULL. */
void od_yaml_end_line(od_buffer *out, const char *comment);

/* A line `key: value`, or nothing for a NULL value. */
void od_yaml_entry(od_buffer *out, int indent, const char *key, const char *value, const char *comment);

/* `heading`, and then each line of `body` behind `margin`; or nothing if that is empty. It frees `body`. */
void od_yaml_block(od_buffer *out, const char *heading, const char *margin, od_buffer *body);

#endif
