#include "base/ascii.h"

bool od_equal_any_case(od_span text, const char *word)
{
    size_t i = 0;
    while (i < text.size && word[i] && od_lower(text.data[i]) == od_lower((uint8_t)word[i]))
        i++;
    return i == text.size && !word[i];
}

char *od_find_any_case(const char *text, const char *part)
{
    /* The comparison stops at the text's terminator, which equals no letter of the part. */
    for (size_t size = strlen(part); !od_equal_any_case((od_span){(const uint8_t *)text, size}, part); text++)
        if (!*text)
            return NULL;
    return (char *)text;
}
