/* A moment is a date, a time of day, or both. These functions read, print and count moments in the
 * Gregorian calendar, whatever the time zone and the locale of the process. */
#ifndef OD_MOMENT_H
#define OD_MOMENT_H

#include "base/buffer.h"

enum { OD_MOMENT_TEXT = 48, OD_ZONE_UTC = 100 };

/* The fields as delivered, so that 30 February is emitted as it came. Parts that a date or a time of day
 * lacks are 0. */
typedef struct od_moment {
    int16_t year;
    uint8_t month, day, hour, minute;
    uint8_t zone;    /* OGR's flag: 0 unknown, 1 local, 100 UTC, and a step for each 15 minutes east */
    uint16_t millis; /* of the minute */
} od_moment;

struct od_value;

/* Reads the standard spellings into a date, a time or a datetime: YYYY-MM-DD or YYYY/MM/DD; then, after T
 * or a blank, or alone, H:MM[:SS[.fraction]]; then Z, UTC or an offset. Outer blanks are allowed. */
bool od_moment_parse(od_span text, struct od_value *out);

/* Milliseconds since 1970 in UTC; no zone is UTC. A time of day counts from its midnight. */
int64_t od_moment_instant(const od_moment *moment);

/* The moment in UTC. */
od_moment od_moment_at(int64_t instant);

/* ISO 8601. Milliseconds and the zone are written only when there are some. */
void od_moment_print(const od_moment *moment, bool date, bool time, char out[OD_MOMENT_TEXT]);

/* Whether the calendar has that day. */
bool od_date_exists(int year, int month, int day);

/* Microseconds since 1970. */
int64_t od_now(void);

#endif
