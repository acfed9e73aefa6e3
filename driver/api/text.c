/* The public functions that only deal in text. */
#include <stdlib.h>

#include "base/names.h"

const char *ogrdelta_version(void)
{
    return OGRDELTA_VERSION;
}

void ogrdelta_redact(char *text)
{
    od_redact(text);
}

const char *ogrdelta_nearest(const char *typed, const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return od_nearest(typed, words, count);
}

void ogrdelta_free(char *text)
{
    free(text);
}
