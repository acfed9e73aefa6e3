/* A reading is a value taken as a given type, such as the text "7.50" as a number. Canonical forms,
 * matches, keys and sort orders are all made from readings, so they agree with each other. */
#ifndef OD_READING_H
#define OD_READING_H

#include "canon/cell.h"
#include "canon/json.h"

struct od_cells {
    od_arena arena; /* holds what one call reads */
    od_buffer scratch;
};

/* The tags of the canonical form. */
typedef enum od_form {
    OD_FORM_NULL = 0,
    OD_FORM_TEXT = 1,
    OD_FORM_NUMBER = 2,
    OD_FORM_INSTANT = 3,
    OD_FORM_TIME = 4,
    OD_FORM_NO_SUCH_DAY = 5,
    OD_FORM_BINARY = 6,
    OD_FORM_JSON = 7,
} od_form;

/* It points into itself, so it cannot be copied. */
typedef struct od_reading {
    od_form form;
    od_span payload; /* empty for null */
    union {
        od_amount amount;
        struct {
            od_moment moment;
            int64_t millis; /* not for OD_FORM_NO_SUCH_DAY */
        };
        const od_json_node *json;
    };
    char room[OD_MOMENT_TEXT];
} od_reading;

/* The type that a value of this tag has by itself. */
od_type od_natural_type(const od_value *value);

/* Reads a value as `type`, with the rule's trim and ignore_case. False if it is not of that type. Unset is
 * the value's natural type. A loose value that is not of the type is read as text. */
bool od_read_as(od_cells *cells, const od_rule *rule, od_type type, const od_value *value,
                od_reading *reading);

/* The same, but the rule's null_values give null. */
bool od_read(od_cells *cells, const od_rule *rule, od_type type, const od_value *value, od_reading *reading);

/* As od_read, with an error that shows the value. */
od_status od_read_or_fail(od_cells *cells, const od_rule *rule, od_type type, const od_value *value,
                          od_reading *reading, od_error *error);

/* The one spelling of a reading that is an instant, a time or no such day: ISO 8601 in UTC, and the date
 * alone at midnight. */
od_span od_reading_print_moment(const od_reading *reading, char room[OD_MOMENT_TEXT]);

/* Whether the rule leaves ASCII text as it is. */
static inline bool od_rule_is_plain(const od_rule *rule)
{
    return !rule->trim && !rule->ignore_case && rule->null_values.count == 0;
}

/* Each public function starts with this. */
static inline void od_cells_reset(od_cells *cells)
{
    if (cells->arena.used)
        od_arena_reset(&cells->arena);
}

#endif
