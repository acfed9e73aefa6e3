/* For the text formats whose column types GDAL guesses from the values, such as GeoJSON and GML. The columns
 * keep those types, and a value that the guess does not suit stays the text that it is. */
#ifndef OD_GUESSED_TYPES_H
#define OD_GUESSED_TYPES_H

#include "base/ascii.h"
#include "source/internal.h"
#include "source/read/direct_values.h"

/* The type that the pass compares the link's column as. */
static inline od_type od_link_type(const od_source *source, const od_link *link)
{
    return source->pass.types ? source->pass.types[link->column] : OD_TYPE_UNSET;
}

static inline bool od_is_list_type(OGRFieldType type)
{
    return type == OFTIntegerList || type == OFTInteger64List || type == OFTRealList || type == OFTStringList;
}

/* Whether the text would pass for a number, though no program prints one so: 007, +49 or 12E3. */
static inline bool od_is_code(const char *text)
{
    text += *text == '-';
    size_t digits = strspn(text, "0123456789");
    bool bare_exponent = digits && (text[digits] | 0x20) == 'e' && od_is_digit((uint8_t)text[digits + 1]);
    return *text == '+' || (*text == '0' && digits > 1) || bare_exponent;
}

/* Text in a column that GDAL took for something else: a date or a time if it is one in the standard spelling
 * and is not compared as text, else itself. 1:30 is more likely a scale or a score. */
static inline od_value od_guessed_text(const od_column *column, od_type type, od_span text)
{
    bool moment = column->type == OFTDate || column->type == OFTTime || column->type == OFTDateTime;
    if (moment && type != OD_TYPE_TEXT && text.size > 1 && text.data[1] != ':')
        return od_value_of_text(column, text);
    return od_loose(text);
}

#endif
