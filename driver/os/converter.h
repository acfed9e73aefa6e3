/* The system's iconv, which turns text of any encoding into UTF-8. CPLRecode will not do: it cannot take
 * UTF-16 or a piece of a stream, and it drops bad bytes without saying where they were. */
#ifndef OD_CONVERTER_H
#define OD_CONVERTER_H

#include <stddef.h>

/* NULL if the system does not know the encoding. */
void *od_converter_open(const char *encoding);
void od_converter_close(void *converter);

/* Converts up to the first character that is bad or incomplete, and returns how many bytes that took.
 * `*written` is the room at `out` before the call, and the size of the result after it. */
size_t od_convert(void *converter, const void *bytes, size_t size, void *out, size_t *written);

#endif
