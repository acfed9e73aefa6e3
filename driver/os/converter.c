#include "os/converter.h"

#include <iconv.h>
#include <stdint.h>

void *od_converter_open(const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter == -1 ? NULL : converter;
}

void od_converter_close(void *converter)
{
    if (converter)
        (void)iconv_close(converter);
}

size_t od_convert(void *converter, const void *bytes, size_t size, void *out, size_t *written)
{
    char *from = (char *)bytes, *to = out;
    size_t left = size, room = *written;
    (void)iconv(converter, &from, &left, &to, &room);
    (void)iconv(converter, NULL, NULL, &to, &room); /* some hold back a letter that an accent may follow */
    *written -= room;
    return size - left;
}
