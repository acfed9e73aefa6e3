/* A value is one cell of a row, as it was delivered. Readers make values, the store keeps them, and the
 * output is filled from them. Whether two values count as the same is decided in canon/. */
#ifndef OD_VALUE_H
#define OD_VALUE_H

#include "base/buffer.h"
#include "base/moment.h"

/* These numbers are stored: see record.h. */
typedef enum od_tag {
    OD_NULL = 0,    /* null or unset */
    OD_INTEGER = 1, /* booleans too */
    OD_REAL = 2,
    OD_FLOAT32 = 3, /* in `real`, widened */
    OD_TEXT = 4,    /* UTF-8, unless the delivery is wrong about its encoding */
    OD_BINARY = 5,
    OD_DATE = 6,
    OD_TIME = 7,
    OD_DATETIME = 8,
    OD_LIST = 9,      /* `bytes` is a record of the items, which are numbers, text or null */
    OD_GEOMETRY = 10, /* `bytes` passes od_wkb_check */
} od_tag;

/* A value borrows its bytes. */
typedef struct od_value {
    od_tag tag;

    /* These say more about an OD_TEXT. `decimal`: it is a number, in the standard spelling, that has too many
     * digits for the other tags. `loose`: it need not be of the type that its column is compared as, like
     * "n/a" among the reals of a GeoPackage. */
    bool decimal, loose;

    union {
        int64_t integer;
        double real;
        od_span bytes;
        od_moment moment;
    };
} od_value;

static inline od_value od_integer(int64_t integer)
{
    return (od_value){.tag = OD_INTEGER, .integer = integer};
}

static inline od_value od_real(double real)
{
    return (od_value){.tag = OD_REAL, .real = real};
}

static inline od_value od_bytes(od_tag tag, od_span bytes)
{
    return (od_value){.tag = tag, .bytes = bytes};
}

/* NULL gives a null. */
static inline od_value od_text(const char *text)
{
    return text ? od_bytes(OD_TEXT, od_span_of(text)) : (od_value){.tag = OD_NULL};
}

static inline od_value od_loose(od_span text)
{
    return (od_value){.tag = OD_TEXT, .loose = true, .bytes = text};
}

static inline bool od_is_decimal(const od_value *value)
{
    return value->tag == OD_TEXT && value->decimal;
}

static inline bool od_is_loose(const od_value *value)
{
    return value->tag == OD_TEXT && value->loose;
}

/* Microseconds since 1970 as a datetime in UTC. */
static inline od_value od_time(int64_t microseconds)
{
    return (od_value){.tag = OD_DATETIME, .moment = od_moment_at(microseconds / 1000)};
}

static inline bool od_is_number(const od_value *value)
{
    return value->tag >= OD_INTEGER && value->tag <= OD_FLOAT32;
}

static inline bool od_is_moment(const od_value *value)
{
    return value->tag >= OD_DATE && value->tag <= OD_DATETIME;
}

/* Appends the value as text: the shortest exact number, ISO 8601, upper-case hexadecimal for bytes, a JSON
 * array for a list, and nothing for null or a geometry. */
void od_value_print(const od_value *value, od_buffer *out);

/* The value for a message: null, 17, "text" (quoted, escaped and cut to a readable length). */
typedef struct od_value_text {
    char text[320];
} od_value_text;
od_value_text od_value_show(const od_value *value);

/* Appends a JSON string. A byte that is not UTF-8 becomes U+FFFD. */
void od_put_json_string(od_buffer *out, od_span text);

#endif
