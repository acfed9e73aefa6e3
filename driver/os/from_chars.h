/* C++'s way to read a number, which rounds as strtod does, and faster. */
#ifndef OD_FROM_CHARS_H
#define OD_FROM_CHARS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* False unless the whole text is a number within a double's range, with no plus or blank in front. */
bool od_from_chars(const char *text, double *real);

#ifdef __cplusplus
}
#endif

#endif
