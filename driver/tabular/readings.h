/* Lists all the ways in which one cell can be read as a number, a date or a truth value: 1,234 is 1234 or
 * 1.234. It chooses none of them; spelling.h does that. These functions take any bytes. */
#ifndef OD_READINGS_H
#define OD_READINGS_H

#include "base/ascii.h"

/* The conventions that a writer may have followed. */
enum { OD_POINT = 0, OD_COMMA = 1 };
enum { OD_DAY_FIRST = 0, OD_MONTH_FIRST = 1, OD_YEAR_FIRST = 2 };
enum { OD_CONVENTIONS = 3, OD_ANY_CONVENTION = 7, OD_READING_TEXT = 96 };

typedef struct od_readings {
    unsigned valid; /* a bit for each convention under which the text has a meaning */
    bool dotted;    /* a date with points between its parts */
    char text[OD_CONVENTIONS][OD_READING_TEXT]; /* that meaning, in the standard spelling */
} od_readings;

void od_number_readings(od_span text, od_readings *out);

/* 26/12/25 is read year first only if `year_first` says that such dates occur. */
void od_date_readings(od_span text, bool year_first, od_readings *out);

/* "true" or "false" for a word that means so and that the canonical form does not know; else NULL. */
const char *od_truth_reading(od_span text);

/* The text that all of `conventions` give, or NULL if they differ or none is valid. */
const char *od_readings_agree(const od_readings *readings, unsigned conventions);

/* Copies `text` without outer blanks, in lower case, with ASCII for typographic digits, signs and blanks.
 * False if it does not fit or holds a NUL. */
bool od_normalize_cell(od_span text, char *out, size_t size);

#endif
