/* Numbers to and from text with a point for the decimal mark, whatever locale the host has set. Digests
 * depend on these, so they are not CPL's, whose way of reading a number differs between versions of GDAL. */
#ifndef OD_C_LOCALE_H
#define OD_C_LOCALE_H

#include <stddef.h>

/* snprintf, strtod and strtof. */
int od_print_c(char *out, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
double od_strtod_c(const char *text);
float od_strtof_c(const char *text);

#endif
