/* Matches file names against a pattern such as parcels_{date}*.gpkg, and reads the date from a name that
 * matches. */
#ifndef OD_PATTERN_H
#define OD_PATTERN_H

#include "base/arena.h"

enum { OD_DATE_FIELDS = 10 };

/* What the names along one path have said of its date. Starts as {0}. */
typedef struct od_date_fields {
    int values[OD_DATE_FIELDS];
    unsigned given; /* a bit for each value */
    bool conflict;  /* one field came with two values */
} od_date_fields;

/* `text` as a pattern, in which `date_format` stands for each {date}. The format may hold slashes. */
od_status od_pattern_compile(const char *text, const char *date_format, od_arena *arena, const char **pattern,
                             od_error *error);

/* Whether the pattern matches only its own text. */
bool od_pattern_is_literal(const char *pattern);

/* Matches one name against a compiled pattern without slashes, and adds its date to `fields`. As in a
 * shell, no wildcard matches a leading dot. */
bool od_pattern_match(const char *pattern, const char *name, od_date_fields *fields);

/* Milliseconds since 1970; false if the calendar has no such moment. */
bool od_date_fields_instant(const od_date_fields *fields, int64_t *instant);

#endif
