/* A moment is a date, a time of day, or both. These functions read, print and count moments in the
 * Gregorian calendar, whatever the time zone and the locale of the process. */
#ifndef OD_MOMENT_H
#define OD_MOMENT_H

#include "base/buffer.h"

enum { OD_MOMENT_TEXT = 48, OD_ZONE_UTC = 100 };

/* The fields as delivered, so that 30 February is emitted as it came. Parts that a date or a time of day
 * lacks are 0. */
typedef struct od_moment {
    int16_t year; /* as in ISO 8601, where 0 is 1 BC */
    uint8_t month, day, hour, minute;
    uint8_t zone;    /* OGR's flag: 0 unknown, 1 local, 100 UTC, and a step for each 15 minutes east */
    uint16_t millis; /* of the minute, rounded. Times are compared by these, and 59.9996 s makes 60,000 */
    int16_t micros;  /* what that rounding left over, with its sign */
} od_moment;

struct od_value;

/* Reads the standard spellings into a date, a time or a datetime: YYYY-MM-DD or YYYY/MM/DD, where the year
 * may have a minus or a fifth digit; then, after T or a blank, or alone, H:MM[:SS[.fraction]]; then Z, UTC or
 * an offset. Outer blanks are allowed. */
bool od_moment_parse(od_span text, struct od_value *out);

/* Milliseconds since 1970 in UTC; no zone is UTC. A time of day counts from its midnight. */
int64_t od_moment_instant(const od_moment *moment);

/* The moment in UTC. */
od_moment od_moment_at(int64_t instant);

/* As those two, in microseconds. */
int64_t od_moment_micros(const od_moment *moment);
od_moment od_moment_at_micros(int64_t instant);

/* Rounds to `millis` as a field of OGR does, which keeps its seconds in a float. The time itself stays.
 * Readers of typed columns call it, since stores hold digests of the times that came through such fields. */
void od_moment_round_as_gdal(od_moment *moment);

/* ISO 8601. Milliseconds, microseconds and the zone are written only when there are some. */
void od_moment_print(const od_moment *moment, bool date, bool time, char out[OD_MOMENT_TEXT]);

/* Whether the calendar has that day. */
bool od_date_exists(int year, int month, int day);

/* Microseconds since 1970. */
int64_t od_now(void);

#endif
