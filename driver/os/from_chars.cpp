#include "os/from_chars.h"

#include <charconv>
#include <cstring>

bool od_from_chars(const char *text, double *real)
{
    const char *end = text + std::strlen(text);
    const std::from_chars_result read = std::from_chars(text, end, *real);
    return read.ptr == end && read.ec == std::errc();
}
